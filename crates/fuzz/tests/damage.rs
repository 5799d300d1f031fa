//! A few seconds of what `scripts/fuzz` does at length.

use chkscan_fuzz::PARSERS;

const ROUNDS: usize = 1500;

fn damage(bytes: &mut Vec<u8>, random: &mut fastrand::Rng) {
    let at = random.usize(..=bytes.len());
    let end = bytes.len().min(at + random.usize(..12));
    match random.u8(..8) {
        0 => bytes.truncate(at),
        1 => drop(bytes.drain(at..end)),
        2 => drop(bytes.splice(at..at, bytes[at..end].to_vec())),
        3 => bytes[at..end].fill(random.choice([0, 0x7F, 0xFF]).unwrap()),
        _ => bytes[at..end].iter_mut().take(1).for_each(|byte| *byte ^= 1 << random.u8(..8)),
    }
}

#[test]
fn each_parser_accepts_its_seeds_and_survives_their_damage() {
    for parser in PARSERS {
        let (seeds, mut random) = ((parser.seeds)(), fastrand::Rng::with_seed(1));
        assert!(seeds.iter().all(|seed| (parser.feed)(seed)), "{}", parser.name);
        let is_accepted = |round: &usize| {
            let mut bytes = seeds[round % seeds.len()].clone();
            (0..random.u8(1..4)).for_each(|_| damage(&mut bytes, &mut random));
            (parser.feed)(&bytes)
        };
        let accepted = (0..ROUNDS).filter(is_accepted).count();
        assert!(accepted > 0 && accepted < ROUNDS, "{}: {accepted}", parser.name);
    }
}
