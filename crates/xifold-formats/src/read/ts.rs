//! The time series of the UCR and UEA archives.

use rayon::prelude::*;
use xifold_core::Control;
use xifold_structures::{Dataset, DenseLabels, Sequences, Vocabulary};

use super::context::Context;
use super::fault::{Fault, Parsed, quote};
use super::text::{finite_number, first_word, non_blank, records};
use crate::Missing;

/// The lower-case words that may follow `@`.
pub(super) const TAGS: [&str; 11] = [
    "problemname",
    "timestamps",
    "missing",
    "univariate",
    "dimension",
    "dimensions",
    "equallength",
    "serieslength",
    "classlabel",
    "targetlabel",
    "data",
];

#[derive(Clone, Default)]
pub(super) struct Header {
    timestamps: bool,
    missing: bool,
    equal_length: Option<bool>,
    length: Option<usize>,
    channels: Option<usize>,
    labelled: bool,
    /// In lower case, as the archives' own readers compare them.
    classes: Vocabulary,
}

struct Series {
    /// Missing values are NaN.
    channels: Vec<Vec<f64>>,
    target: Option<String>,
}

pub(super) fn read(
    text: &str,
    missing: Option<Missing>,
    context: &mut Context,
    control: &Control,
) -> Parsed<Dataset> {
    let mut lines = records(text).filter(|line| !line.starts_with('%'));
    let ended = || Fault::unfinished(text, "the file has no @data line");
    let mut header = match context.ts.take() {
        Some(header) => header,
        None => header(&mut lines)?.ok_or_else(ended)?,
    };
    let lines: Vec<_> = lines.collect();
    let parse = |line: &&str| {
        control.check()?;
        series(line, &header, missing)
    };
    let parsed: Vec<_> = lines.par_iter().map(parse).collect();
    let all = parsed.into_iter().collect::<Parsed<Vec<_>>>()?;

    let width = header.channels.or(all.first().map(|it| it.channels.len())).unwrap_or(1);
    if let Some(at) = all.iter().position(|series| series.channels.len() != width) {
        let found = all[at].channels.len();
        return Err(Fault::at(lines[at], format!("expected {width} channels, found {found}")));
    }
    header.channels = Some(width);
    context.ts = Some(header);
    let lengths: Vec<_> = all.iter().map(|series| series.channels[0].len()).collect();
    let mut values = vec![0.0; lengths.iter().sum::<usize>() * width];
    let (mut free, mut targets) = (&mut values[..], Vec::new());
    for (series, length) in all.into_iter().zip(&lengths) {
        let steps;
        (steps, free) = free.split_at_mut(length * width);
        steps.par_chunks_mut(width).with_min_len(1 << 16).enumerate().for_each(|(at, step)| {
            step.iter_mut().zip(&series.channels).for_each(|(value, all)| *value = all[at]);
        });
        targets.push(series.target);
    }
    let sequences = Sequences::new(DenseLabels::new(width, values)?, lengths)?;
    context.annotate(Dataset::single(sequences), Vec::new(), targets)
}

fn header<'a>(lines: &mut impl Iterator<Item = &'a str>) -> Parsed<Option<Header>> {
    let mut header = Header::default();
    for line in lines {
        let Some(entry) = line.strip_prefix('@') else {
            return Err(Fault::at(line, format!("expected @data before {}", quote(line))));
        };
        let entry = entry.to_lowercase();
        let (tag, value) = first_word(&entry);
        let (value, more) = first_word(value);
        let wrong =
            |wanted| Fault::at(line, format!("@{tag} takes {wanted}, not {}", quote(value)));
        let flag = || value.parse::<bool>().map_err(|_| wrong("true or false"));
        let count = || value.parse::<usize>().map_err(|_| wrong("a whole number"));
        match tag {
            "data" => return Ok(Some(header)),
            "timestamps" => header.timestamps = flag()?,
            "missing" => header.missing = flag()?,
            "equallength" => header.equal_length = Some(flag()?),
            "serieslength" => header.length = count().ok(),
            "dimension" | "dimensions" => header.channels = Some(count()?),
            "univariate" if flag()? => header.channels = Some(1),
            "classlabel" | "targetlabel" if flag()? => {
                header.labelled = true;
                header.classes = more.split_ascii_whitespace().collect();
            }
            _ => {}
        }
    }
    Ok(None)
}

fn series(line: &str, header: &Header, missing: Option<Missing>) -> Parsed<Series> {
    let (mut data, mut target) = (line, None);
    if header.labelled {
        let cut = || Fault::at(line, "the series has no class after it; is the file cut short?");
        let (before, class) =
            line.rsplit_once(':').filter(|it| !it.1.contains(',')).ok_or_else(cut)?;
        let class = class.trim_ascii();
        let known =
            header.classes.is_empty() || header.classes.get(&class.to_lowercase()).is_some();
        (data, target) = (before, non_blank(class).filter(|class| class != "?"));
        if target.is_some() && !known {
            let cause = format!("the class {} is not listed after @classLabel", quote(class));
            return Err(Fault::at(line, cause));
        }
    }
    let nan_is_gap = header.missing || header.equal_length == Some(false);
    let mut channels = if header.timestamps {
        stamped_channels(data, nan_is_gap)?
    } else {
        data.split(':').map(|text| channel(text, nan_is_gap)).collect::<Parsed<Vec<_>>>()?
    };

    let written = channels[0].len();
    if let Some(other) = channels.iter().find(|channel| channel.len() != written) {
        let cause = format!("the channels differ in length: {written} and {} steps", other.len());
        return Err(Fault::at(line, cause));
    }
    if let (Some(true), Some(length)) = (header.equal_length, header.length)
        && length != written
    {
        let cause = format!("the series has {written} steps, but @seriesLength is {length}");
        return Err(Fault::at(line, cause));
    }
    // Gaps in all channels at the end are padding.
    let last = channels.iter().filter_map(|it| it.iter().rposition(|value| !value.is_nan())).max();
    for channel in &mut channels {
        channel.truncate(last.map_or(0, |last| last + 1));
        fill_gaps(channel, missing).map_err(|fault| fault.moved_to(line))?;
    }
    Ok(Series { channels, target })
}

/// Values between commas. A long channel is cut into pieces for the threads.
fn channel(text: &str, nan_is_gap: bool) -> Parsed<Vec<f64>> {
    const PIECE: usize = 1 << 18;
    let (mut pieces, mut rest) = (Vec::new(), text);
    while let Some(at) = rest.as_bytes().get(PIECE..).and_then(|it| memchr::memchr(b',', it)) {
        pieces.push(&rest[..PIECE + at]);
        rest = &rest[PIECE + at + 1..];
    }
    if pieces.is_empty() {
        return if rest.trim_ascii().is_empty() {
            Ok(Vec::new())
        } else {
            values(rest, nan_is_gap)
        };
    }
    pieces.push(rest);
    let parsed: Vec<_> = pieces.par_iter().map(|piece| values(piece, nan_is_gap)).collect();
    Ok(parsed.into_iter().collect::<Parsed<Vec<_>>>()?.concat())
}

fn values(mut rest: &str, nan_is_gap: bool) -> Parsed<Vec<f64>> {
    let mut values = Vec::with_capacity(memchr::memchr_iter(b',', rest.as_bytes()).count() + 1);
    loop {
        if let Ok((value, used)) = fast_float2::parse_partial::<f64, _>(rest)
            && value.is_finite()
            && rest.as_bytes().get(used) == Some(&b',')
        {
            values.push(value);
            rest = &rest[used + 1..];
        } else if let Some((text, after)) = rest.split_once(',') {
            values.push(value(text, nan_is_gap)?);
            rest = after;
        } else {
            values.push(value(rest, nan_is_gap)?);
            return Ok(values);
        }
    }
}

fn value(text: &str, nan_is_gap: bool) -> Parsed<f64> {
    let text = text.trim_ascii();
    let gap = text == "?" || nan_is_gap && text.eq_ignore_ascii_case("nan");
    if gap { Ok(f64::NAN) } else { finite_number(text) }
}

/// `(time,value),(time,value):…`, where a time may hold colons. All channels must share their times.
fn stamped_channels(text: &str, nan_is_gap: bool) -> Parsed<Vec<Vec<f64>>> {
    let (mut channels, mut current, mut times) = (Vec::new(), Vec::new(), Vec::new());
    let mut rest = text.trim_ascii_start();
    while !rest.is_empty() {
        if let Some(after) = rest.strip_prefix(':') {
            channels.push(std::mem::take(&mut current));
            rest = after.trim_ascii_start();
            continue;
        }
        let wrong = || Fault::at(rest, format!("expected (TIME,VALUE), not {}", quote(rest)));
        let (pair, after) =
            rest.strip_prefix('(').and_then(|it| it.split_once(')')).ok_or_else(wrong)?;
        let (time, number) = pair.rsplit_once(',').ok_or_else(wrong)?;
        if channels.is_empty() {
            times.push(time.trim_ascii());
        } else if times.get(current.len()) != Some(&time.trim_ascii()) {
            return Err(Fault::at(pair, format!("the channels differ in time at {}", quote(time))));
        }
        current.push(value(number, nan_is_gap)?);
        rest = after.trim_start_matches([',', ' ', '\t']);
    }
    channels.push(current);
    Ok(channels)
}

fn fill_gaps(channel: &mut [f64], missing: Option<Missing>) -> Parsed<()> {
    let mut end = 0;
    while let Some(offset) = channel[end..].iter().position(|value| value.is_nan()) {
        let start = end + offset;
        end = start + channel[start..].iter().take_while(|value| value.is_nan()).count();
        let before = start.checked_sub(1).map(|at| channel[at]);
        let after = channel.get(end).copied();
        let (from, to) = match (missing, before.or(after), after.or(before)) {
            (Some(Missing::Zero), ..) => (0.0, 0.0),
            (Some(Missing::Interpolate), Some(from), Some(to)) => (from, to),
            (Some(Missing::Interpolate), ..) => {
                return Err(Fault::new("a channel has no values at all; try --missing zero"));
            }
            (None, ..) => {
                return Err(Fault::new(format!(
                    "step {} is missing; fill gaps with --missing interpolate or --missing zero",
                    start + 1
                )));
            }
        };
        for (at, value) in channel[start..end].iter_mut().enumerate() {
            let share = (at + 1) as f64 / (end - start + 1) as f64;
            *value = if from == to { from } else { from * (1.0 - share) + to * share };
        }
    }
    Ok(())
}
