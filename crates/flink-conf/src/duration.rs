use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

/// An integer and a unit, milliseconds if there is none; or ISO 8601, as Flink 2.3 takes.
pub(crate) fn parse(text: &str) -> Option<Duration> {
    let text = text.to_lowercase();
    if text.starts_with('p') {
        let span: Span = text.parse().ok()?;
        return span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok();
    }
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let number: u64 = number.parse().ok()?;
    let seconds = |factor| number.checked_mul(factor).map(Duration::from_secs);
    let unit = unit.trim();
    match unit.strip_suffix('s').filter(|word| word.len() > 2).unwrap_or(unit) {
        "d" | "day" => seconds(86_400),
        "h" | "hour" => seconds(3600),
        "m" | "min" | "minute" => seconds(60),
        "s" | "sec" | "second" => seconds(1),
        "" | "ms" | "milli" | "millisecond" => Some(Duration::from_millis(number)),
        "µs" | "micro" | "microsecond" => Some(Duration::from_micros(number)),
        "ns" | "nano" | "nanosecond" => Some(Duration::from_nanos(number)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_day() {
        for text in [
            "1d",
            "1 Day",
            "24 hours",
            "1440 min",
            "1440m",
            "86400s",
            "86400 secs",
            "86400000",
            "86400000ms",
            "86400000000 µs",
            "PT24H",
        ] {
            assert_eq!(parse(text), Some(Duration::from_secs(86_400)), "{text}");
        }
        for text in ["", "1.5h", "-1s", "1 week", "99999999999999999 d"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
