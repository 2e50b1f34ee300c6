//! Renames that change only letter case, where the old name may seem to exist still.

use crate::kit::*;

fn rename(from: &str, to: &str, changed: &[&str]) {
    let (world, server) = repository(json!([["write", "notes", "mine"], ["write", "dir/a", "a"]]));
    // In two steps, since Wine takes the direct rename for no change.
    let steps = json!([["rename", from, "aside"], ["rename", "aside", to], ["say", "Done."]]);
    world.round_trip(&server, steps, changed);
}

#[test]
fn a_file_is_renamed_back_and_forth() {
    rename("notes", "Notes", &["Notes", "notes"]);
}

#[test]
fn a_folder_is_renamed_back_and_forth() {
    rename("dir", "Dir", &["Dir/a", "dir/a"]);
}
