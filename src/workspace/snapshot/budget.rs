//! How much one snapshot saves. Where not everything fits, the smallest files go first.

const MAX_BYTES: u64 = 2 << 30;
const MAX_FILES: usize = 500_000;
/// How much is read before the sizes of all files are known. Few walks need more.
const READ_AT_ONCE: u64 = 256 << 20;

pub enum Budget {
    /// The first walk saves what it can without risk, and learns every size.
    Learning { sizes: Vec<u64>, read: u64 },
    /// A second walk saves the files below `size`, and `more` of exactly that size.
    Cut { size: u64, more: usize },
}

impl Budget {
    pub fn new() -> Budget {
        Budget::Learning { sizes: Vec::new(), read: 0 }
    }

    /// Whether a file is to be saved. The content of one that `is_stored` need not be read.
    pub fn admits(&mut self, length: u64, is_stored: bool) -> bool {
        match self {
            Budget::Learning { sizes, read } => {
                sizes.push(length);
                *read += if is_stored { 0 } else { length };
                is_stored || *read <= READ_AT_ONCE
            }
            Budget::Cut { size, more } if length == *size && *more > 0 => {
                *more -= 1;
                true
            }
            Budget::Cut { size, .. } => length < *size,
        }
    }

    /// The budget for a second walk, if the first saved too little or too much.
    pub fn revised(self) -> Option<Budget> {
        let Budget::Learning { mut sizes, read } = self else { return None };
        if sizes.len() <= MAX_FILES && sizes.iter().sum::<u64>() <= MAX_BYTES {
            return (read > READ_AT_ONCE).then_some(Budget::Cut { size: u64::MAX, more: 0 });
        }
        sizes.sort_unstable();
        let mut total = 0;
        let fits = |&&length: &&u64| {
            total += length;
            total <= MAX_BYTES
        };
        let fitting = sizes.iter().take(MAX_FILES).take_while(fits).count();
        let size = *sizes.get(fitting)?;
        Some(Budget::Cut { size, more: fitting - sizes.partition_point(|&other| other < size) })
    }
}
