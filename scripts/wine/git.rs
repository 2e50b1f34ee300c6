//! A `git.exe` for the tests under Wine, which runs the machine's own git. `scripts/test-wine` builds it.
//!
//! A Unix program cannot share Wine's pipes, so its output comes back through files. It gets no input.

use std::ffi::{CString, c_char};
use std::io::{self, Write};
use std::{env, fs, process, ptr};

/// Where each drive is on the machine.
const DRIVES: [(&str, &str); 2] = [("C:", env!("DRIVE_C")), ("Z:", "")];
const LAUNCH: &str =
    r#"exec </dev/null >"$0.out" 2>"$0.err" && cd "$1" && shift && exec env -i "$@""#;

#[link(name = "ntdll", kind = "raw-dylib")]
unsafe extern "system" {
    /// Returns the exit code.
    fn __wine_unix_spawnvp(argv: *const *const c_char, wait: i32) -> i32;
}

/// Anything but an absolute path stays as it is.
fn to_unix(word: &str) -> String {
    let Some((drive, rest)) = word.split_at_checked(2) else { return word.into() };
    match DRIVES.iter().find(|(letter, _)| letter.eq_ignore_ascii_case(drive)) {
        Some((_, root)) => format!("{root}{}", rest.replace('\\', "/")),
        None => word.into(),
    }
}

/// With forward slashes, as Git for Windows prints a path.
fn to_windows(line: &str) -> String {
    let on_drive = |(letter, root): &(&str, &str)| {
        Some(format!("{letter}/{}", line.strip_prefix(root)?.strip_prefix('/')?))
    };
    DRIVES.iter().find_map(on_drive).unwrap_or_else(|| line.into())
}

/// Git names a new worktree's directory by its path on the machine. A relative one suits both sides.
fn relate_worktree(worktree: &str) -> io::Result<()> {
    let entry = format!("{worktree}/.git");
    let text = fs::read_to_string(&entry)?;
    let dir = to_windows(text.trim_start_matches("gitdir: "));
    let up = "../".repeat(worktree.matches(['/', '\\']).count());
    fs::write(entry, format!("gitdir: {up}{}", &dir["C:/".len()..]))
}

fn main() -> io::Result<()> {
    let streams = format!("{}/{}", env!("STREAMS"), process::id());
    let cwd = to_unix(&env::current_dir()?.to_string_lossy());
    let variables = env::vars()
        .filter(|(name, _)| name == "HOME" || name.starts_with("GIT_"))
        .map(|(name, value)| format!("{name}={}", to_unix(&value)));
    let words: Vec<_> = ["/bin/sh", "-c", LAUNCH, &streams, &cwd, "PATH=/usr/bin:/bin"]
        .map(String::from)
        .into_iter()
        .chain(variables)
        .chain(["git".into()])
        .chain(env::args().skip(1).map(|word| to_unix(&word)))
        .map(CString::new)
        .collect::<Result<_, _>>()?;
    let argv: Vec<_> = words.iter().map(|word| word.as_ptr()).chain([ptr::null()]).collect();
    // SAFETY: these are C strings that outlive the call, and then a null.
    let code = unsafe { __wine_unix_spawnvp(argv.as_ptr(), 1) };

    let words: Vec<_> = env::args().collect();
    if code == 0 && words.windows(2).any(|pair| pair == ["worktree", "add"]) {
        words
            .iter()
            .rfind(|word| word.starts_with("C:"))
            .map(|dir| relate_worktree(dir))
            .transpose()?;
    }

    let mut out = fs::read(format!("Z:{streams}.out"))?;
    // No other command that we use prints absolute paths.
    if env::args().any(|word| word == "rev-parse") {
        let text = String::from_utf8_lossy(&out);
        out = text.split_inclusive('\n').map(to_windows).collect::<String>().into();
    }
    io::stdout().write_all(&out)?;
    io::stdout().flush()?;
    io::stderr().write_all(&fs::read(format!("Z:{streams}.err"))?)?;
    process::exit(code)
}
