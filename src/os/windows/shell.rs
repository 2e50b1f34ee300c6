//! The shell that runs a user's command line: cmd.

use std::io;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::Command;

pub const SHELL_SEARCHES_OWN_FOLDER: bool = true;
const SHELL: &str = "cmd.exe";
/// What is left of the length that we allow cmd, after its own arguments.
const LONGEST_LINE: usize = 7_900;
const BUILT_IN: &str = "call cd chdir copy del dir erase for goto if md mkdir mklink move path \
    popd pushd rd ren rename rmdir type";

pub fn shell_name() -> &'static str {
    "cmd"
}

/// Runs a command line that the user wrote for a shell.
pub fn shell(line: &str) -> Command {
    let mut shell = Command::new(SHELL);
    // With /s, cmd removes the outer quotes and reads the rest as typed.
    shell.raw_arg(format!("/d /s /c \"{line}\""));
    shell
}

/// An error if the shell cannot run this line in this folder.
pub fn check_shell(line: &str, dir: &Path) -> io::Result<()> {
    if line.encode_utf16().count() > LONGEST_LINE {
        return Err(io::Error::other(format!("{SHELL} takes at most {LONGEST_LINE} characters")));
    }
    check_folder(shell(line).current_dir(dir))
}

/// Whether the shell looks for a program of this plain name on `PATH`. A batch file is taken to be
/// one of the current folder.
pub fn shell_searches_for(name: &str) -> bool {
    let name = name.to_lowercase();
    BUILT_IN.split(' ').all(|built_in| built_in != name)
        && ![".bat", ".cmd"].iter().any(|ending| name.ends_with(ending))
}

/// Whether `output` names a program the way that cmd names one that it cannot find. The words
/// around the name depend on the language.
pub fn shell_complains_of(program: &str, output: &str) -> bool {
    [
        format!("'{program}' "),
        format!("'{program} "),
        format!("\"{program}\" "),
        format!("\"{program}\"' "),
    ]
    .iter()
    .any(|named| output.contains(named))
}

pub(super) fn needs_cmd(command: &Command) -> bool {
    let program = Path::new(command.get_program());
    program == Path::new(SHELL)
        || program.extension().is_some_and(|ending| !ending.eq_ignore_ascii_case("exe"))
}

/// Started on a network share, cmd carries on in the Windows folder instead.
pub(super) fn check_folder(command: &Command) -> io::Result<()> {
    let on_share = |dir: &&Path| dir.as_os_str().as_encoded_bytes().starts_with(br"\\");
    match command.get_current_dir().filter(on_share) {
        Some(dir) if needs_cmd(command) => Err(io::Error::other(format!(
            "{SHELL} cannot work in the network folder {}",
            dir.display()
        ))),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cmd_cannot_work_on_a_share() {
        let error = check_shell("exit 0", Path::new(r"\\server\share\project")).unwrap_err();
        assert!(error.to_string().contains("network folder"), "{error}");
        assert!(check_shell("exit 0", Path::new(r"C:\project")).is_ok());
    }
}
