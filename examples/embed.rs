//! Uses ifpc as a library: `cargo run --example embed -- examples/voting.ifp`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use ifpc::source::Disk;
use ifpc::verify::{Model, Options};

fn main() -> ExitCode {
    let path = std::env::args_os().nth(1).map_or("examples/leak.ifp".into(), PathBuf::from);
    let mut options = Options::default();
    options.limits.timeout = Some(Duration::from_secs(10));

    match Model::load(&Disk, &path, &options) {
        Ok(model) => {
            model.verify(|outcome| {
                let finding = &outcome.finding;
                println!("{} {}. {}", outcome.name, finding.verdict, finding.explanation);
            });
            ExitCode::SUCCESS
        }
        Err(report) => {
            for diagnostic in &report.diagnostics {
                eprintln!("{}: {}", report.sources.place(diagnostic.span), diagnostic.message);
            }
            ExitCode::FAILURE
        }
    }
}
