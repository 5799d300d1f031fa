//! Makes a tree to try chkscan on: in a new folder, behind the simulator, or on the test HDFS.

use std::error::Error;
use std::path::Path;

use chkscan_testkit::{Cluster, HdfsFolder, Settings, Shape, Simulator};
use chkscan_testkit::{generate, generate_up_to, sample};

const USAGE: &str = "usage: tree sample FOLDER | tree SHAPE OBJECTS FOLDER|--serve|--hdfs";

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match &args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["sample", folder] => sample(&create(folder)?).write_to(Path::new(folder))?,
        [shape, objects, place] => {
            let (shape, objects) = (Shape::named(shape).ok_or(USAGE)?, objects.parse()?);
            if *place == "--serve" {
                let tree = generate(shape, objects, Simulator::URI, 1).tree;
                serve(&Simulator::start(tree, Settings::like_s3()));
            } else if *place == "--hdfs" {
                let tree = generate_up_to(0, shape, objects, "hdfs://elsewhere", 1).tree;
                println!("{}", HdfsFolder::create(Cluster::Plain, &tree).uri);
            } else {
                let root = format!("file:{}", create(place)?);
                generate(shape, objects, &root, 1).tree.write_to(Path::new(place))?;
            }
        }
        _ => return Err(USAGE.into()),
    }
    Ok(())
}

/// Returns the absolute path. It fails on a folder that exists, so that nothing is overwritten.
fn create(folder: &str) -> std::io::Result<String> {
    std::fs::create_dir(folder)?;
    Ok(std::fs::canonicalize(folder)?.display().to_string())
}

fn serve(simulator: &Simulator) {
    for (name, value) in simulator.environment() {
        println!("export {name}={value}");
    }
    eprintln!(
        "Serving {}/checkpoints. Enter prints the requests so far; Ctrl-D stops.",
        Simulator::URI
    );
    for _ in std::io::stdin().lines() {
        eprintln!("{:?}", simulator.take_counts());
    }
}
