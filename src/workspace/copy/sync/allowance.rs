//! How much of what git ignores comes along: the smallest paths first, up to a limit.

use super::tree::Tree;
use crate::util::lock;
use crate::util::sort_by;
use crate::workspace::ignored::{self, Paths};
use crate::workspace::{Relative, ancestors, last_name, parent};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

pub const MOST_BYTES: u64 = 1 << 30;
/// Other coding tools read this file too. It has the form of a `.gitignore`.
pub const INCLUDE_FILE: &str = ".worktreeinclude";

pub struct Allowance {
    /// The paths that come along whatever their size, and the folders above them.
    listed: Paths,
    above_listed: Paths,
    shares: Mutex<Vec<Arc<Share>>>,
}

/// An ignored path that comes along whole or not at all.
pub struct Share {
    pub path: Relative,
    bytes: AtomicU64,
}

/// What an ignored path counts towards.
#[derive(Clone)]
pub enum Account {
    /// That is decided for each entry below it.
    Open,
    Free,
    Counted(Arc<Share>),
}

impl Allowance {
    pub fn read(root: &Path, scratch: &Path, stopped: &dyn Fn() -> bool) -> Allowance {
        let file = Some(root.join(INCLUDE_FILE)).filter(|file| file.is_file());
        let listed = file.and_then(|_| ignored::matched_by(root, INCLUDE_FILE, scratch, stopped));
        let listed = listed.unwrap_or_default();
        let above_listed = listed.iter().flat_map(|path| ancestors(path)).map(Vec::from).collect();
        Allowance { listed, above_listed, shares: Mutex::default() }
    }

    /// The account of an ignored path, in a folder that has the `outer` one.
    pub fn account(&self, outer: &Account, path: &[u8]) -> Account {
        match outer {
            Account::Open if self.listed.contains(path) => Account::Free,
            Account::Open if !self.above_listed.contains(path) => {
                let share = Arc::new(Share { path: path.into(), bytes: 0.into() });
                lock(&self.shares).push(Arc::clone(&share));
                Account::Counted(share)
            }
            _ => outer.clone(),
        }
    }

    /// Takes out of the tree what does not fit.
    pub fn cut(&self, tree: &mut Tree) {
        let shares = lock(&self.shares);
        let mut sizes: Vec<_> =
            shares.iter().map(|it| (it.bytes.load(Relaxed), &it.path)).collect();
        sort_by(&mut sizes, |&size| size);
        let mut total = 0;
        for (bytes, path) in sizes {
            total += bytes;
            if let Some(folder) = tree.folders.get_mut(parent(path)).filter(|_| total > MOST_BYTES)
            {
                folder.items.retain(|item| item.name != last_name(path));
                tree.too_large.push(path.clone());
            }
        }
    }
}

impl Account {
    pub fn add(&self, bytes: u64) {
        if let Account::Counted(share) = self {
            share.bytes.fetch_add(bytes, Relaxed);
        }
    }

    /// Whether it is sure to be left out, so that the rest of it need not be looked at.
    pub fn is_overdrawn(&self) -> bool {
        matches!(self, Account::Counted(share) if share.bytes.load(Relaxed) > MOST_BYTES)
    }
}
