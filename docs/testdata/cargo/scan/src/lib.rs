//! A scanner whose rarest cases come first, so that it gains from a profile.

#[derive(Debug, Default)]
pub struct Counts {
    pub lines: u64,
    pub numbers: u64,
    pub words: u64,
    pub hash: u64,
}

pub fn text(mut state: u64, length: usize) -> Vec<u8> {
    let next = |_| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        match (state >> 33) % 200 {
            0 => b'\n',
            1 => b'7',
            2..=20 => b' ',
            n => b'a' + (n % 26) as u8,
        }
    };
    (0..length).map(next).collect()
}

pub fn count(text: &[u8]) -> Counts {
    let mut counts = Counts::default();
    for &byte in text {
        if byte == b'\n' {
            counts.lines += 1;
        } else if byte.is_ascii_digit() {
            counts.numbers += 1;
        } else if byte == b' ' {
            counts.words += 1;
        } else {
            counts.hash = counts.hash.rotate_left(5) ^ u64::from(byte);
        }
    }
    counts
}
