//! FASTA and FASTQ, folded to upper case.

use xifold_core::Control;
use xifold_structures::{Dataset, Sequences, SymbolLabels, Vocabulary};

use super::context::Context;
use super::fault::{Fault, Parsed, quote};
use super::text::{all_lines, first_word, non_blank, offset_in};

pub(super) fn read(
    text: &str,
    class_from_header: bool,
    context: &mut Context,
    control: &Control,
) -> Parsed<Dataset> {
    let mut letters = Letters::new(text.len());
    let (mut names, mut lengths, mut is_fastq) = (Vec::new(), Vec::new(), false);
    let mut lines = all_lines(text).map(str::trim_ascii).filter(|line| !line.is_empty()).peekable();
    while let Some(line) = lines.next() {
        control.check()?;
        let start = letters.symbols.len();
        match line.as_bytes()[0] {
            b';' | b'#' => continue,
            // A FASTA record after FASTQ ones may go on.
            b'>' if context.more && is_fastq => return Err(Fault::unfinished(line, "")),
            b'>' => {
                while let Some(line) = lines.next_if(|line| !line.starts_with('>')) {
                    if !line.starts_with([';', '#']) {
                        letters.extend(line)?;
                    }
                }
            }
            b'@' => {
                is_fastq = true;
                while let Some(line) = lines.next_if(|line| !line.starts_with(['+', '@'])) {
                    letters.extend(line)?;
                }
                skip_qualities(&mut lines, line, letters.symbols.len() - start)?;
            }
            _ => {
                let cause = format!("expected a header after \">\" or \"@\", not {}", quote(line));
                return Err(Fault::at(line, cause));
            }
        }
        let header = line[1..].trim_ascii_start();
        names.push(non_blank(if class_from_header { header } else { first_word(header).0 }));
        lengths.push(letters.symbols.len() - start);
    }
    letters.symbols.shrink_to_fit();
    let labels = SymbolLabels::new(letters.vocabulary, letters.symbols)?;
    let dataset = Dataset::single(Sequences::new(labels, lengths)?);
    let (ids, targets) = if class_from_header { (Vec::new(), names) } else { (names, Vec::new()) };
    context.annotate(dataset, ids, targets)
}

/// `text` up to the last FASTA header, since that sequence may go on. FASTQ records show their end.
pub(super) fn before_last_record(text: &str) -> &str {
    let first = all_lines(text).map(str::trim_ascii).find(|it| it.starts_with(['>', '@']));
    if first.is_some_and(|line| line.starts_with('@')) {
        return text;
    }
    let header = text.rsplit('\n').find(|line| line.trim_ascii_start().starts_with('>'));
    &text[..header.map_or(0, |line| offset_in(text, line))]
}

/// Qualities may start with `@` and be wrapped, so only their number tells where they end.
fn skip_qualities<'a>(
    lines: &mut impl Iterator<Item = &'a str>,
    header: &str,
    letters: usize,
) -> Parsed<()> {
    let plus = lines.next();
    if !plus.is_some_and(|line| line.starts_with('+')) {
        let fault = Fault::unfinished(header, "this FASTQ record has no \"+\" line");
        return Err(if plus.is_none() { fault } else { fault.settled() });
    }
    let mut qualities = 0;
    while qualities < letters
        && let Some(line) = lines.next()
    {
        qualities += line.len();
    }
    if qualities != letters {
        let cause =
            format!("the qualities of this FASTQ record do not match its {letters} letters");
        let fault = Fault::unfinished(header, cause);
        return Err(if qualities < letters { fault } else { fault.settled() });
    }
    Ok(())
}

struct Letters {
    vocabulary: Vocabulary,
    symbols: Vec<u32>,
    of_byte: [u32; 256],
}

impl Letters {
    const UNSEEN: u32 = u32::MAX;

    fn new(capacity: usize) -> Self {
        let symbols = Vec::with_capacity(capacity);
        Self { vocabulary: Vocabulary::default(), symbols, of_byte: [Self::UNSEEN; 256] }
    }

    /// Nearly every line holds only letters seen before, and takes one look-up a byte.
    fn extend(&mut self, line: &str) -> Parsed<()> {
        let (start, mut all_bits) = (self.symbols.len(), 0);
        self.symbols.extend(line.bytes().map(|byte| self.of_byte[usize::from(byte)]));
        self.symbols[start..].iter().for_each(|symbol| all_bits |= symbol);
        if all_bits != Self::UNSEEN {
            return Ok(());
        }
        self.symbols.truncate(start);
        for letter in line.chars() {
            let known = self.of_byte.get(letter as usize).filter(|&&it| it != Self::UNSEEN);
            if let Some(&symbol) = known {
                self.symbols.push(symbol);
            } else if letter == '>' {
                return Err(Fault::at(line, "a header starts in the middle of a sequence's line"));
            } else if !letter.is_whitespace() {
                let symbol = self.vocabulary.intern(fold(letter).encode_utf8(&mut [0; 4]));
                if letter.is_ascii() {
                    self.of_byte[letter as usize] = symbol;
                }
                self.symbols.push(symbol);
            }
        }
        Ok(())
    }
}

/// The upper case of `letter`, where that is one letter.
pub(crate) fn fold(letter: char) -> char {
    let mut upper = letter.to_uppercase();
    if upper.len() == 1 { upper.next().unwrap_or(letter) } else { letter }
}
