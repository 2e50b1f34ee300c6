//! The failures of a check that no change to the project can mend, and that get no fix round.

use super::flaw::Steps;
use crate::job::outcome::Verify;
use crate::os;
use crate::util::text::clip;
use std::env;
use std::path::Path;

const NOT_FOUND: [i64; 2] = [127, 9009];
/// 128 + SIGPIPE.
const BROKEN_PIPE: i64 = 141;

/// What kept a check from judging the work in `dir`, and what to do about it.
pub fn find(steps: &Steps, verify: &Verify, dir: &Path) -> Option<String> {
    // Python and Node catch the signal, and fail in words of their own.
    let says_so = verify.exit_code != Some(0)
        && steps.programs.iter().any(|program| program == "head")
        && ["Broken pipe", "EPIPE"].iter().any(|words| verify.output.contains(words));
    if steps.has_pipe && (verify.exit_code == Some(BROKEN_PIPE) || says_so) {
        return Some(
            "The reader of a pipe, such as `head` or `grep -q`, stopped before its writer had \
             finished, so the result is unknown. Use a reader that takes all its input, such as \
             `tail` or plain `grep`"
                .into(),
        );
    }
    // A pipe or `|| exit 1` changes the code, and a redirection can drop the shell's complaint.
    let by_code = verify.exit_code.is_some_and(|code| NOT_FOUND.contains(&code));
    let blamed = |program: &&String| {
        (by_code && !steps.changes_path) || os::shell_complains_of(program, &verify.output)
    };
    let programs = if verify.exit_code == Some(0) { &steps.inverted } else { &steps.programs };
    let program = programs.iter().filter(blamed).find(|name| is_missing(name, dir))?;
    let path = env::var_os("PATH").unwrap_or_default();
    Some(format!(
        "The program `{}` was not found; this server's PATH is `{}`. Install it, add its folder to \
         the PATH that the client gives this server, or name it by its full path",
        clip(program, 300),
        clip(&path.to_string_lossy(), 1500)
    ))
}

/// A file of the project is not missing in this sense, since agy can write it.
fn is_missing(program: &str, dir: &Path) -> bool {
    let path = Path::new(program);
    let is_there = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        path.is_file()
            || os::program_names(&name).iter().any(|name| path.with_file_name(name).is_file())
    };
    if path.is_absolute() {
        return !is_there(path) && !os::is_within(&os::resolve_existing_part(path), dir);
    }
    let is_plain = |c: char| c.is_alphanumeric() || "-_.+".contains(c);
    program.chars().all(is_plain)
        && os::shell_searches_for(program)
        && !(os::SHELL_SEARCHES_OWN_FOLDER && is_there(&dir.join(program)))
        && !os::path_folders().into_iter().any(|folder| is_there(&dir.join(folder).join(program)))
}
