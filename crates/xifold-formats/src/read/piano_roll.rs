//! JSON pieces, each a list of steps, each a list of the MIDI notes that sound.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use xifold_structures::{Dataset, Sequences, SparseLabels, Vocabulary};

use super::fault::{Fault, Parsed, list, quote};
use crate::format::PIANO_KEYS;

type Pieces = Vec<Vec<Chord>>;

pub(super) fn read(text: &str, split: Option<&str>) -> Parsed<Dataset> {
    let mut json = serde_json::Deserializer::from_str(text);
    let (keys, pieces) = json.deserialize_any(Splits(split))?;
    json.end()?;
    let choices = list(keys.iter().map(String::as_str));
    let pieces = match (split, pieces) {
        (None, Some(pieces)) if keys.len() <= 1 => pieces,
        (Some(_), Some(pieces)) if !keys.is_empty() => pieces,
        (None, _) if keys.is_empty() => Vec::new(),
        (None, _) => return Err(Fault::new(format!("choose one of {choices} with --split"))),
        (Some(_), _) if keys.is_empty() => {
            return Err(Fault::new("the file has no splits; leave out --split"));
        }
        (Some(split), _) => {
            return Err(Fault::new(format!("there is no split {}, only {choices}", quote(split))));
        }
    };

    let played = pieces.iter().flatten().fold(0, |all, chord| all | chord.0);
    let mut names: Vocabulary = PIANO_KEYS.map(|note| note.to_string()).collect();
    let mut feature_of = [0; 128];
    notes(played).for_each(|note| feature_of[note] = names.intern(&note.to_string()));
    let mut labels = SparseLabels::named(names);
    for chord in pieces.iter().flatten() {
        labels.push(notes(chord.0).map(|note| (feature_of[note], 1.0)))?;
    }
    Ok(Dataset::single(Sequences::new(labels, pieces.iter().map(Vec::len))?))
}

fn notes(mut bits: u128) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let note = bits.trailing_zeros() as usize;
        bits &= bits.checked_sub(1)?;
        Some(note)
    })
}

/// Finds the top-level keys, and the pieces of the wanted one, or else of the first.
struct Splits<'a>(Option<&'a str>);

impl<'de> Visitor<'de> for Splits<'_> {
    type Value = (Vec<String>, Option<Pieces>);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of pieces, or an object of such lists")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, pieces: A) -> Result<Self::Value, A::Error> {
        Ok((Vec::new(), Some(Pieces::deserialize(de::value::SeqAccessDeserializer::new(pieces))?)))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut splits: A) -> Result<Self::Value, A::Error> {
        let (mut keys, mut pieces) = (Vec::new(), None);
        while let Some(key) = splits.next_key::<String>()? {
            if !self.0.map_or(keys.is_empty(), |wanted| wanted == key) {
                splits.next_value::<IgnoredAny>()?;
            } else if pieces.replace(splits.next_value()?).is_some() {
                return Err(de::Error::custom(format!("the split {} occurs twice", quote(&key))));
            }
            keys.push(key);
        }
        Ok((keys, pieces))
    }
}

/// A bit per MIDI note. Two voices on one note count once.
struct Chord(u128);

impl<'de> Deserialize<'de> for Chord {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(0))
    }
}

impl<'de> Visitor<'de> for Chord {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a step, which is a list of MIDI note numbers")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut notes: A) -> Result<Self, A::Error> {
        let mut count = 0;
        while let Some(number) = notes.next_element::<f64>()? {
            let note = number as u8;
            if note > 127 || f64::from(note) != number {
                return Err(de::Error::custom(format!("{number} is not a MIDI note, 0 to 127")));
            }
            self.0 |= 1 << note;
            count += 1;
        }
        if count >= 12 && self.0 <= 0b11 {
            return Err(de::Error::custom(
                "a step lists the notes that sound, not a 0 or 1 per key",
            ));
        }
        Ok(self)
    }
}
