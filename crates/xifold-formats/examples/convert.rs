//! Prints any dataset in another format: `convert DATA [FORMAT]`, by default `jsonl`.

use xifold_core::Control;
use xifold_formats::{Format, Output, ReadOptions, read, write_dataset};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("usage: convert DATA [FORMAT]")?;
    let format = arguments.next().map_or(Ok(Format::Jsonl), |name| name.parse())?;
    let loaded = read(path, &ReadOptions::default(), &Control::default())?;
    let mut output = Output::stdout();
    write_dataset(&mut output, &loaded.dataset, format)?;
    Ok(output.commit()?)
}
