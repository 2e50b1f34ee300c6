//! Which lines differ between two texts: Myers' algorithm in linear space, with a bound on its work.

use std::collections::HashMap;
use std::ops::Range;

/// Between their common start and end, longer texts are not compared.
const MOST_LINES: usize = 500_000;
/// About a tenth of a second.
const MOST_STEPS: usize = 40_000_000;

/// These lines of the old text become those of the new.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

pub struct Compared {
    /// In order. They always turn the old text into the new.
    pub edits: Vec<Edit>,
    /// False if it cost too much to find the fewest lines, so that some are replaced by themselves.
    pub is_minimal: bool,
}

pub fn lines(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split_inclusive('\n')
}

pub fn compare(old: &str, new: &str) -> Compared {
    let same = |(a, b): &(&str, &str)| a == b;
    let add = |(count, bytes), (line, _): (&str, &str)| (count + 1, bytes + line.len());
    let (skipped, start) = lines(old).zip(lines(new)).take_while(same).fold((0, 0), add);
    let (old, new) = (&old[start..], &new[start..]);
    let (_, end) = lines(old).rev().zip(lines(new).rev()).take_while(same).fold((0, 0), add);
    let (old, new) = (&old[..old.len() - end], &new[..new.len() - end]);
    let (old_count, new_count) = (lines(old).count(), lines(new).count());
    let is_one_sided = old_count == 0 || new_count == 0;
    let mut compared = if is_one_sided || old_count.max(new_count) > MOST_LINES {
        let whole = Edit { old: 0..old_count, new: 0..new_count };
        Compared { edits: Vec::from_iter((old != new).then_some(whole)), is_minimal: is_one_sided }
    } else {
        compare_lines(old, new)
    };
    compared.edits.iter_mut().for_each(|edit| edit.shift(skipped));
    compared
}

impl Edit {
    fn shift(&mut self, by: usize) {
        for range in [&mut self.old, &mut self.new] {
            *range = range.start + by..range.end + by;
        }
    }
}

fn compare_lines(old: &str, new: &str) -> Compared {
    // Equal lines get equal numbers, and the new text's own lines all get `unseen`.
    let mut numbers = HashMap::new();
    let mut number = |line| {
        let next = numbers.len() as u32;
        *numbers.entry(line).or_insert(next)
    };
    let old: Vec<_> = lines(old).map(&mut number).collect();
    let unseen = numbers.len() as u32;
    let new: Vec<_> = lines(new).map(|line| *numbers.get(line).unwrap_or(&unseen)).collect();
    drop(numbers);
    // A line that only one text has can match nothing, and leaving it out saves most of the work.
    let mut shared = vec![false; unseen as usize + 1];
    new.iter().for_each(|&line| shared[line as usize] = line != unseen);
    let candidates = |lines: &[u32]| -> (Vec<usize>, Vec<u32>) {
        lines.iter().copied().enumerate().filter(|&(_, line)| shared[line as usize]).unzip()
    };
    let ((old_places, a), (new_places, b)) = (candidates(&old), candidates(&new));
    let mut search = Search { steps_left: MOST_STEPS, pairs: Vec::new() };
    search.pair_up(&a, &b, (0, 0));
    let pairs = search.pairs.iter().map(|&(x, y)| (old_places[x], new_places[y]));
    let (mut edits, mut next) = (Vec::new(), (0, 0));
    for (x, y) in pairs.chain([(old.len(), new.len())]) {
        edits.extend(((x, y) != next).then_some(Edit { old: next.0..x, new: next.1..y }));
        next = (x + 1, y + 1);
    }
    slide_down(&mut edits, &old, &new);
    Compared { edits, is_minimal: search.steps_left > 0 }
}

/// A block that is only added or only removed may fit in several places. In the last of them it
/// ends with its own closing line, rather than beginning with that of the block above.
fn slide_down(edits: &mut [Edit], old: &[u32], new: &[u32]) {
    let mut limit = old.len();
    for edit in edits.iter_mut().rev() {
        let can_slide = |edit: &Edit| match (edit.old.is_empty(), edit.new.is_empty()) {
            (true, _) => new.get(edit.new.start) == new.get(edit.new.end),
            (_, true) => old.get(edit.old.start) == old.get(edit.old.end),
            _ => false,
        };
        while edit.old.end < limit && can_slide(edit) {
            edit.shift(1);
        }
        limit = edit.old.start;
    }
}

struct Search {
    steps_left: usize,
    /// The places in both texts of the lines that stay, in order.
    pairs: Vec<(usize, usize)>,
}

impl Search {
    /// `a` and `b` begin at the places `(x, y)`.
    fn pair_up(&mut self, a: &[u32], b: &[u32], (x, y): (usize, usize)) {
        let start = a.iter().zip(b).take_while(|(a, b)| a == b).count();
        self.pairs.extend((0..start).map(|at| (x + at, y + at)));
        let (a, b, x, y) = (&a[start..], &b[start..], x + start, y + start);
        let end = a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count();
        let (a, b) = (&a[..a.len() - end], &b[..b.len() - end]);
        if !(a.is_empty() || b.is_empty())
            && let Some((i, j)) = self.middle(a, b)
        {
            self.pair_up(&a[..i], &b[..j], (x, y));
            self.pair_up(&a[i..], &b[j..], (x + i, y + j));
        }
        self.pairs.extend((0..end).map(|at| (x + a.len() + at, y + b.len() + at)));
    }

    /// A point on a shortest way from `a` to `b`, found by going from both ends until the two
    /// meet. None once the steps are used up.
    fn middle(&mut self, a: &[u32], b: &[u32]) -> Option<(usize, usize)> {
        let (n, m) = (a.len() as isize, b.len() as isize);
        // How far into `a` each end has come on each diagonal, `x - y`; -1 before it is reached.
        let mut furthest = [(); 2].map(|()| vec![-1; a.len() + b.len() + 3]);
        let slot = |diagonal: isize| (diagonal + m + 1) as usize;
        for (cost, side) in (0..=n + m).flat_map(|cost| [(cost, 0), (cost, 1)]) {
            let line = |text: &[u32], at: isize| {
                text[if side == 0 { at as usize } else { text.len() - 1 - at as usize }]
            };
            let lowest = if cost <= m { -cost } else { (cost - m) % 2 - m };
            for diagonal in (lowest..=cost.min(n)).step_by(2) {
                let [left, own, above] = [-1, 0, 1].map(|by| furthest[side][slot(diagonal + by)]);
                let by_removing = if (0..n).contains(&left) { left + 1 } else { -1 };
                let by_adding = if above - diagonal <= m { above } else { -1 };
                let start = if cost == 0 { 0 } else { by_removing.max(by_adding).max(own) };
                if start < 0 {
                    continue;
                }
                let mut x = start;
                while x < n && x - diagonal < m && line(a, x) == line(b, x - diagonal) {
                    x += 1;
                }
                furthest[side][slot(diagonal)] = x;
                self.steps_left = self.steps_left.saturating_sub((x - start) as usize + 1);
                let other = furthest[1 - side][slot(n - m - diagonal)];
                if self.steps_left == 0 {
                    return None;
                } else if other >= 0 && x + other >= n {
                    let (x, y) =
                        if side == 0 { (x, x - diagonal) } else { (n - x, m - x + diagonal) };
                    return Some((x as usize, y as usize));
                }
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn longest_common(old: &[&str], new: &[&str]) -> usize {
        let mut row = vec![0; new.len() + 1];
        for a in old {
            let above = row.clone();
            for (at, b) in new.iter().enumerate() {
                row[at + 1] = if a == b { above[at] + 1 } else { row[at].max(above[at + 1]) };
            }
        }
        row[new.len()]
    }

    #[test]
    fn edits_give_the_new_text_with_the_fewest_lines() {
        let mut state = 1_u64;
        let mut below = |limit: u64| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) % limit
        };
        for _ in 0..20_000 {
            let [old, new] = [(); 2].map(|()| {
                let (count, kinds) = (below(24), 1 + below(6));
                (0..count).map(|_| format!("{}\n", below(kinds))).collect::<String>()
            });
            let Compared { edits, is_minimal } = compare(&old, &new);
            let (old, new): (Vec<_>, Vec<_>) = (lines(&old).collect(), lines(&new).collect());
            let mut made = old.clone();
            for edit in edits.iter().rev() {
                made.splice(edit.old.clone(), new[edit.new.clone()].iter().copied());
            }
            let removed: usize = edits.iter().map(|edit| edit.old.len()).sum();
            assert!(is_minimal && made == new, "{old:?} to {new:?}: {edits:?}");
            assert_eq!(old.len() - removed, longest_common(&old, &new), "{old:?} to {new:?}");
        }
    }
}
