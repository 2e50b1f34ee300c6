//! In these lines `no` is the step under test, and `ok` one that passes.

use super::flaw::Flaw::{self, *};
use super::read;

/// The shell fails each of these when `no` fails.
const SOUND: &[&str] = &[
    "no",
    "no; ok",
    "no\r\nok\r\n",
    "ok &&\n no && ok",
    "no && ok;",
    "no && ok # and then; nothing\n\n# more",
    "no 2>&1 >/dev/null && ok",
    "no \\\n --flag; ok",
    "ok; no && ok",
    "echo start && no; ok",
    "(no && ok); ok",
    "(ok; no; ok)",
    "ok && (no; ok)",
    "{ no; ok; }",
    "(echo start; no) && ok",
    "no && ok || exit 1; ok",
    "no || exit; ok",
    "no || { echo failed >&2; exit 1; }; ok",
    "no || (echo failed && exit 1); ok",
    "no && echo yes || false",
    "no || no",
    "no || status=$?; ok; exit $status",
    "no && ok; status=$?; ok; exit $status",
    "set +e; no; status=$?; ok || true; exit \"$status\"",
    "set +e; no; a=$?; ok; b=$?; exit $((a + b))",
    "set +e; no; status=$?; set -e; ok; exit $status",
    "no || status=1; ok || status=1; exit $status",
    "for x in a b; do no || { echo $x; failed=1; }; done; [ -z \"$failed\" ]",
    "if ! no; then failed=1; fi; if [ -n \"$failed\" ]; then exit 1; fi",
    "name=$(no) || name=unknown; no",
    "no ci || no install && ok",
    "no t.py || env no t.py",
    "die() { echo $1; exit 1; }; no || die failed; ok",
    "set +e; no; status=$?; rm -f nothing; exit $status",
    "no || status=$?; if [ $status != 0 ]; then echo bad; false; fi",
    "set +e; no; status=$?; ok compose down -v; ok clean; exit $status",
    "die() { exit 1; }; no || { echo failed; die; }; ok",
    "ls nothing || ok; no",
    "echo /dev/null | xargs sh -n && no",
    "sh -e <<END\nfalse\ntrue\nEND",
    "no --all || env X=1 no",
    "find . -maxdepth 0 -exec false {} +",
    "find . -name nothing -exec rm {} \\; && no",
    "no && ok; status=$?; ok; [ ${status} = 0 ]",
    "no && ok; if [ $? != 0 ]; then exit 1; fi",
    "no && ok; exit",
    "set -eux; no; ok",
    "rm nothing || true; no",
    "no; rm nothing || true",
    "[ -d nothing ] && rm -r nothing || :; no",
    "[ -d nothing ] || ok; no",
    "! ok",
    "! ok && ok",
    "! ok || exit 1; ok",
    "ok && exit 1; ok",
    "ok && exit 1 || exit 0",
    "[ ! -d . ] || ! ok",
    "if [ -d . ]; then no; fi; ok",
    "if command -v sh >/dev/null; then no && ok; fi",
    "if [ -z x ]; then ok; elif [ -n x ]; then no; else ok; fi",
    "if ! no; then echo failed; exit 1; fi",
    "if no; then echo passed; else exit 1; fi",
    "if ok; then exit 1; fi",
    "for x in a 'b c' $(echo do); do no; done; ok",
    "for x in a b\ndo no && ok || exit 1\ndone && ok",
    "for x in 1 2; do ok && break; sleep 1; done; no",
    "until ok; do sleep 1; done; no",
    "case a in (a|b) no;; *) ok ;; esac; ok",
    "check() { no && ok; }; check; ok",
    "out=$(no); ok",
    "out=`no && ok` && ok",
    "no -j$(ok) \"$(ok \")\")\" ${x:-a;b} $((1 << 2 | 1))",
    "test -n \"$(no)\"",
    "no 'a | b; c && d' \"e || f & g\" h\\;i#j; ok",
    "no <<'END' && ok\na && b\n! c | d (\nEND",
    "no <<-END; ok\n\ta && b\n\tEND\nok",
    "echo text | no",
    "ok & no",
    "no & wait $!",
    "trap 'ok; ok' EXIT; no",
    "sh -c 'false && true'",
    "sh -ec 'false; true'",
    "eval 'no; ok'",
    "X=1 Y='a b' no; ok",
];

/// The same, in bash alone.
const SOUND_IN_BASH: &[&str] = &[
    "no | ok",
    "no |& ok | ok; ok",
    "(no; ok) | ok",
    "no | ok || exit 1",
    "if ! no | ok; then exit 1; fi",
    "echo a | while read -r x; do no; ok; done",
    "[[ a =~ ^(a|b)$ && 1 < 2 ]]; no &> /dev/null",
    "list=(a 'b c'); for ((i = 0; i < 2; i++)); do no \"${list[@]}\"; done",
    "(( 1 > 2 )) || no <(ok) <<< $'it\\'s'",
    "((no); ok)",
    "function check { no; }; time check",
    "bash -euo pipefail -c 'false | true; true'",
    "bash -c 'set -eo pipefail; false | true; true'",
];

/// bash passes each of these although `no` fails, or `! ok` does.
const HIDDEN: &[(&str, Flaw)] = &[
    ("no && ok; ok", AndList),
    ("no && ok\r\nok", AndList),
    ("no && ok # comment\nok", AndList),
    ("{ no && ok; }; ok", AndList),
    ("if [ -d . ]; then no && ok; fi; ok", AndList),
    ("case a in a) no && ok;; esac; ok", AndList),
    ("for x in no ok; do $x && ok; done", AndList),
    ("no <<END && ok\ntext\nEND\nok", AndList),
    ("no && ok; echo $?", AndList),
    ("no && ok; status=$?; echo $status", AndList),
    ("no && ok; if [ $? != 0 ]; then echo failed; fi", AndList),
    ("trap 'ok; exit 0' EXIT; no", SwitchedOff),
    ("eval 'no && ok; ok'", AndList),
    ("! ok; ok", Negated),
    ("echo start && ! ok\nok", Negated),
    ("! no | ok", TestedPipe),
    ("if no | ok; then exit 1; fi", TestedPipe),
    ("while no | ok; do exit 1; done", TestedPipe),
    ("no | ok && exit 1 || exit 0", TestedPipe),
    ("if no; then ok; fi", Tested),
    ("if no; then echo passed; else echo failed; fi; ok", Tested),
    ("if ! no; then echo failed; fi; ok", Tested),
    ("(no; ok) && ok", Sequence),
    ("{ no; ok; } || exit 1", Sequence),
    ("(no; ok) | ok && ok", Sequence),
    ("for x in no ok; do $x; done && ok", Sequence),
    ("check() { no; ok; }; check && ok", Sequence),
    ("out=$(no; ok)", Sequence),
    ("bash -c 'false; true'", Sequence),
    ("env X=1 /bin/sh -c \"false | true\"", Pipe),
    ("no || echo failed", Handled),
    ("no && echo passed || echo failed; ok", Handled),
    ("no || cat /dev/null", Handled),
    ("no || exit 0", Handled),
    ("no || { echo failed; exit; }", Handled),
    ("no && ok || true; ok", Handled),
    ("no &", Background),
    ("no & ok & wait", Background),
    ("set +e; no; ok", Sequence),
    ("set +e; no; ok; exit $?", Sequence),
    ("set +e; no; ok; status=$?; exit $status", Sequence),
    ("set +e; no; a=$?; ok; b=$?; exit $b", Sequence),
    ("set +e; no; status=$?; ok; status=$?; exit $status", Sequence),
    ("set +o pipefail; no | ok", Pipe),
    ("shopt -u -o errexit; no; ok", SwitchedOff),
    ("trap 'ok; exit 0;' EXIT; no", SwitchedOff),
    ("ok; no || status=$?", Unheeded),
    ("no || status=$?; echo $status; ok", Unheeded),
    ("if ! no; then failed=1; fi; ok", Unheeded),
    ("no || ok", Handled),
    ("set +e; no clean test; ok", Sequence),
    ("set +e; no test clean; ok", Sequence),
    ("die() { exit 1; }; no || echo would die", Handled),
    ("no a.sh || ok -l a.sh", Handled),
    ("no run test || ok run report", Handled),
    ("no test > /dev/null || ok install test", Handled),
    ("set +e; no; a=$?; ok; a2=$?; exit $a2", Sequence),
    ("no || a=1; ok || a2=1; exit ${a2:-0}", Unheeded),
    ("no || a=$?; ok; a=$?; exit $a", Unheeded),
    ("no || failed=true; ok", Unheeded),
    ("bash -s -- x <<END\nfalse\ntrue\nEND", Input),
    ("find . -maxdepth 0 -exec false {} \\; -print", Find),
    ("no compose run || ok compose logs", Handled),
    ("bash <<END\nfalse\ntrue\nEND", Input),
    ("echo 'false; true' | sh", Input),
    ("find . -maxdepth 0 -exec false {} \\;", Find),
    ("no || true", NeverFails),
    ("echo \"$(no)\"", NeverFails),
    ("export X=`no`", NeverFails),
    ("sh -c 'false || true'", NeverFails),
    ("if [ -f nothing ]; then echo there; else echo missing; fi", NeverFails),
];

fn flaw(shell: &str, line: &str) -> Option<Flaw> {
    read(shell, line).err().map(|(flaw, _)| flaw)
}

#[test]
fn only_lines_that_hide_a_failure_are_refused() {
    for line in SOUND.iter().chain(SOUND_IN_BASH).chain(&["true", "exit 0", "echo done"]) {
        assert_eq!(flaw("bash", line), None, "{line}");
    }
    for line in SOUND {
        assert_eq!(flaw("sh", line), None, "{line}");
    }
    for (line, expected) in HIDDEN {
        assert_eq!(flaw("bash", line), Some(*expected), "{line}");
        assert!(flaw("sh", line).is_some(), "{line}");
    }
    assert_eq!(flaw("sh", "no | ok"), Some(Pipe));
}

#[test]
fn the_real_shells_agree_with_the_tables() {
    let program = |line| format!("ok() {{ :; }}; no() {{ return 3; }}\n{}", super::tidy(line));
    let passes = |shell: &mut std::process::Command| shell.output().unwrap().status.success();
    if crate::os::shell_name() != "bash" {
        return;
    }
    for line in SOUND.iter().chain(SOUND_IN_BASH) {
        assert!(!passes(&mut crate::os::shell(&program(line))), "{line}");
    }
    for line in SOUND {
        let mut sh = std::process::Command::new("/bin/sh");
        assert!(!passes(sh.args(["-e", "-c", &program(line)])), "{line}");
    }
    for (line, _) in HIDDEN {
        assert!(passes(&mut crate::os::shell(&program(line))), "{line}");
    }
}

#[test]
fn forms_inside_forms_are_refused_wherever_bash_hides_the_failure() {
    const FORMS: [&str; 15] = [
        "@; ok",
        "ok; @",
        "@ && ok",
        "ok && @",
        "@ || exit 1",
        "@ | ok",
        "( @ )",
        "{ @; }",
        "if [ -d . ]; then @; fi",
        "case a in a) @;; esac",
        "f#() { @; }; f#",
        "x=$( @ )",
        "for i in 1 2; do @; done",
        "if ! { @; }; then exit 1; fi",
        "{ @; } || { echo failed; false; }",
    ];
    if crate::os::shell_name() != "bash" {
        return;
    }
    let mut lines = vec![String::from("no")];
    for depth in ["1", "2"] {
        let wrap = |inner: &String| FORMS.map(|form| form.replace('#', depth).replace('@', inner));
        lines = lines.iter().flat_map(wrap).collect();
    }
    for line in lines {
        // `no` fails in the first pass of a loop only.
        let program = format!("ok() {{ :; }}; no() {{ [ \"$i\" = 2 ]; }}\n{line}");
        let hidden = crate::os::shell(&program).output().unwrap().status.success();
        assert!(!hidden || flaw("bash", &line).is_some(), "{line}");
    }
}

#[test]
fn cmd_needs_every_step_joined_by_and() {
    for (line, expected) in [
        ("no && ok", None),
        ("no > out.txt 2>&1 && ok", None),
        (r#""C:\Program Files (x86)\no.exe" "a | b; c & d" e^&f"#, None),
        (r"set PATH=C:\a; %PATH% & java -cp a;b Main", None),
        ("@echo start & no", None),
        ("echo y | no", None),
        ("no || exit /b 1 & ok", None),
        ("no || (echo failed & exit 1)", None),
        ("no & if errorlevel 1 exit 1", None),
        ("no ci || no install && ok", None),
        ("no || ok", Some(Handled)),
        ("for %x in (a b) do no %x || exit 1", None),
        ("no\nok", Some(SeveralLines)),
        ("no | more", Some(Pipe)),
        ("no 'a | b'", Some(Pipe)),
        ("no & ok", Some(Sequence)),
        ("(no && echo passed) & ok", Some(Sequence)),
        ("echo testing; exit 1", Some(Semicolon)),
        ("ECHO testing;no", Some(Semicolon)),
        ("ok --all; no", Some(Semicolon)),
        ("no || echo failed", Some(Handled)),
        ("no || exit /b 0", Some(Handled)),
        ("for %x in (a b) do no %x", Some(Loop)),
    ] {
        assert_eq!(flaw("cmd", line), expected, "{line}");
    }
}

#[test]
fn the_programs_are_those_whose_failure_counts() {
    for (line, programs) in [
        ("cd web && X=1 timeout 60 env Y=2 'npm' test | tail", &["cd", "npm", "tail"][..]),
        ("pytest || python -m pytest", &["python"]),
        ("run() { cargo \"$@\"; }; run test", &["cargo"]),
        ("docker run image sh -c 'make'", &["docker"]),
    ] {
        assert_eq!(read("bash", line).unwrap().programs, programs, "{line}");
    }
}

#[test]
fn those_whose_failure_would_pass_are_listed_apart() {
    for (line, inverted) in [
        ("make && ! rg TODO", &["rg"][..]),
        ("test -z \"$(gofmt -l . | sort)\"", &["gofmt", "sort"]),
        ("[[ -z $(cd . && ls | xargs gofmt -l) ]]", &["cd", "ls", "gofmt"]),
        ("if rg TODO; then exit 1; fi; rg FIXME && exit 1; make", &["rg", "rg"]),
        ("make -j$(nproc); [ \"$(nproc || echo 1)\" -gt 0 ]; lint || true", &[]),
    ] {
        assert_eq!(read("bash", line).unwrap().inverted, inverted, "{line}");
    }
}

#[test]
fn no_line_takes_the_reader_down() {
    let doubling: String = (0..300).map(|n| format!("f{n}() {{ f{0}; f{0}; }}\n", n + 1)).collect();
    let deep = ["(", "$(", "{ ", "if ", "f() ", "\"$(", "eval "].map(|start| start.repeat(1500));
    let unclosed = ["no 'a", "no \"a", "(no", "no)", "no &&", "| no", "no;;", "if no; then ok"];
    for line in deep.iter().map(String::as_str).chain(unclosed).chain([&*(doubling + "f0")]) {
        assert_eq!(flaw("bash", line), Some(Unreadable), "{line:.40}");
    }
    for line in SOUND.iter().chain(SOUND_IN_BASH) {
        for (at, _) in line.char_indices() {
            for shell in ["bash", "cmd"] {
                let broken = format!("{}é\\", &line[..at]);
                let found = read(shell, &broken).err().or(read(shell, &line[at..]).err());
                assert!(found.is_none_or(|(_, part)| !part.is_empty()), "{broken}");
            }
        }
    }
}
