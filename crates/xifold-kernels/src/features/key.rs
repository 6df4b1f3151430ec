//! Fingerprints of features, which are the same in every batch, on every machine and in every release.
//! Saved weight vectors are looked up by them, so a change here needs a new model format.

pub(crate) fn mix(key: u64, next: u64) -> u64 {
    let stir = |x: u64, by: u64| (x ^ (x >> 31)).wrapping_mul(by);
    let joined = key.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(next).wrapping_add(1);
    let stirred = stir(stir(joined, 0xbf58_476d_1ce4_e5b9), 0x94d0_49bb_1331_11eb);
    stirred ^ (stirred >> 31)
}

pub(crate) fn of_all(parts: impl IntoIterator<Item = u64>) -> u64 {
    parts.into_iter().fold(0, mix)
}

pub(crate) fn of_text(text: &str) -> u64 {
    let word = |bytes: &[u8]| bytes.iter().fold(1, |word, &byte| word << 8 | u64::from(byte));
    text.as_bytes().chunks(7).map(word).fold(1, mix)
}
