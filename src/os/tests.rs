//! What every system must do alike, in cases that no job reaches for certain.

use super::*;
use std::cell::Cell;
use std::fs::File;
use std::io::{Read, Write};
use std::process::{Command, Stdio};

/// A program that prints a line once it has read one.
fn echo_input() -> Command {
    let mut command = Command::new(if cfg!(windows) { "cmd" } else { "cat" });
    command.args(["/d", "/c", "set /p line= & echo read"].iter().filter(|_| cfg!(windows)));
    command
}

#[test]
fn a_pipe_has_input_once_it_holds_data_or_has_ended() {
    let mut child = echo_input().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut pipe = child.stdout.take().unwrap();
    assert!(!has_input(&pipe, Duration::ZERO) && !has_input(&pipe, Duration::from_millis(20)));
    child.stdin.take().unwrap().write_all(b"read\n").unwrap();
    assert!(has_input(&pipe, Duration::MAX));
    pipe.read_to_end(&mut Vec::new()).unwrap();
    assert!(has_input(&pipe, Duration::ZERO));
    child.wait().unwrap();
}

#[test]
#[cfg(unix)]
fn a_captured_program_is_ended_by_a_stop_or_by_the_limit() {
    let hang = || Command::new("/bin/sleep");
    assert_eq!(capture_until(hang().arg("9999"), Duration::MAX, &|| true).unwrap().code, None);
    assert_eq!(capture_until(hang().arg("9999"), Duration::ZERO, &|| false).unwrap().code, None);
    assert_eq!(capture_until(hang().arg("0"), Duration::MAX, &|| false).unwrap().code, Some(0));
}

#[test]
fn a_wait_for_a_lock_ends_with_a_stop_or_with_the_lock() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lock");
    let held = Cell::new(Some(lock(&path).unwrap()));
    assert_eq!(lock_until(&path, &|| true).unwrap_err().kind(), io::ErrorKind::Interrupted);
    // The wait that was given up must not keep the lock once it gets it.
    let release = || {
        held.take();
        false
    };
    let _ours = lock_until(&path, &release).unwrap();
    assert!(!is_unlocked(&path).unwrap());
}

#[test]
fn few_or_many_paths_of_any_kind_are_flushed_and_keep_their_modes() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let mode_of = |name| mode(&path(name).metadata().unwrap());
    for (name, wanted) in [("plain", 0o644), ("read-only", 0o444), ("closed", 0)] {
        set_file_mode(&File::create(path(name)).unwrap(), wanted).unwrap();
    }
    let before = [mode_of("plain"), mode_of("read-only"), mode_of("closed")];
    assert_eq!(before[..2], [0o644, 0o444]);
    let few = ["plain", "read-only", "closed", ".", "gone", "plain/below"].map(path).to_vec();
    for paths in [Vec::new(), few.clone(), [&few[..]; 5].concat()] {
        flush_all(&paths).unwrap();
    }
    assert_eq!([mode_of("plain"), mode_of("read-only"), mode_of("closed")], before);
}

#[test]
#[cfg(target_os = "linux")]
fn a_folder_that_cannot_be_synced_is_no_error_but_a_file_is() {
    flush_dir("/proc".as_ref()).unwrap();
    flush_all(&["/proc".into()]).unwrap();
    assert!(flush_all(&["/proc/version".into()]).is_err());
}

#[test]
fn only_windows_has_device_names() {
    for name in ["nul", "CON", "aux.txt", "Com1", "lpt9.tar.gz", "nul .c", "com²", "conin$"] {
        assert_eq!(is_device_name(name.as_bytes()), cfg!(windows), "{name}");
    }
    for name in ["", "null", "com", "com0", "com10", "a.nul", ".nul", "config", "项目"] {
        assert!(!is_device_name(name.as_bytes()), "{name}");
    }
}

#[test]
fn only_other_hard_links_are_named_as_lost_for_a_plain_file() {
    let folder = tempfile::tempdir().unwrap();
    let [present, staged, twin] =
        ["present", "staged", "twin"].map(|name| folder.path().join(name));
    fs::write(&present, "old").unwrap();
    let keep = || {
        let metadata = present.metadata().unwrap();
        assert!(!is_placeholder(&metadata));
        keep_attributes(&present, &metadata, &File::create(&staged).unwrap(), &staged)
    };
    assert_eq!(keep(), [""; 0]);
    fs::hard_link(&present, twin).unwrap();
    assert_eq!(keep(), ["hard links"]);
}

#[test]
#[cfg(windows)]
fn a_command_line_that_cannot_fit_is_refused_and_never_cut() {
    for (program, length) in [("shim.cmd", 9000), ("cmd.exe", 40_000)] {
        let started = Tree::spawn(Command::new(program).arg("x".repeat(length)));
        assert!(started.err().unwrap().to_string().contains("its command line has"));
    }
}
