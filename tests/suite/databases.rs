//! An SQLite database and its log go back together or not at all.

use crate::kit::*;
use rusqlite::Connection;
use rusqlite::config::DbConfig;

/// A database of one row that is only in its log, as a killed development server leaves it.
fn project() -> (World, Server) {
    project_ignoring("dev.db*")
}

fn project_ignoring(pattern: &str) -> (World, Server) {
    let (world, server) = repository(json!([["write", ".gitignore", pattern]]));
    change(
        &world,
        "PRAGMA journal_mode = WAL; CREATE TABLE t (a); INSERT INTO t VALUES (1)",
        false,
    );
    (world, server)
}

/// A clean exit moves the log into the database and removes it.
fn change(world: &World, sql: &str, exits_cleanly: bool) {
    let db = Connection::open(world.path("project/dev.db")).unwrap();
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, !exits_cleanly).unwrap();
    db.execute_batch(sql).unwrap();
}

fn rows(world: &World) -> i64 {
    let db = Connection::open(world.path("project/dev.db")).unwrap();
    db.query_row("SELECT count(*) FROM t", [], |row| row.get(0)).unwrap()
}

const INSERT: &str = "INSERT INTO t VALUES (2)";

/// A job during which a second row is added.
fn job_beside_a_writer(world: &World, server: &Server, exits_cleanly: bool) -> Reply {
    let job = server.start(task!([["command", "serve"], world.gate(), ["say", "Done."]]));
    server.await_status(&job, "progress", "serve");
    change(world, INSERT, exits_cleanly);
    world.open_gate();
    server.result(&job).succeeded()
}

#[test]
fn all_never_puts_an_old_log_beside_a_newer_database() {
    for exits_cleanly in [true, false] {
        let (world, server) = project();
        let job = job_beside_a_writer(&world, &server, exits_cleanly);
        job.mentions("warnings", "only if named in paths: dev.db.");
        change(&world, INSERT, true);
        server.undo_all(&job).succeeded().is("total_files", 0);
        assert_eq!(rows(&world), 3);
    }
}

#[test]
fn naming_either_restores_both() {
    for (name, exits_cleanly) in [("dev.db", true), ("dev.db", false), ("dev.db-wal", true)] {
        let (world, server) = project();
        let job = job_beside_a_writer(&world, &server, exits_cleanly);
        server.undo_paths(&job, &[name]).succeeded();
        assert_eq!(rows(&world), 1, "{name} {exits_cleanly}");
    }
}

#[test]
fn if_either_has_changed_since_both_stay() {
    for [during, after] in [[true, true], [true, false], [false, true], [false, false]] {
        let (world, server) = project();
        let job = job_beside_a_writer(&world, &server, during);
        change(&world, INSERT, after);
        server.undo_paths(&job, &["dev.db"]).is("total_files", 0).mentions("warnings", "dev.db");
        assert_eq!(rows(&world), 3, "{during} {after}");
    }
}

#[test]
fn a_log_that_began_after_the_job_keeps_the_database_as_it_is() {
    let (world, server) = project();
    assert_eq!(rows(&world), 1);
    let job = job_beside_a_writer(&world, &server, true);
    change(&world, INSERT, false);
    server.undo_paths(&job, &["dev.db"]).is("total_files", 0).mentions("warnings", "dev.db");
    assert_eq!(rows(&world), 3);
}

#[test]
fn a_deleted_one_comes_back_whole_with_all() {
    for names in [&["dev.db"][..], &["dev.db", "dev.db-wal", "dev.db-shm"]] {
        let (world, server) = project();
        let deletions = names.iter().map(|name| json!(["delete", name])).collect();
        let job = server.run(task!([world.long_script(deletions), ["say", "Done."]]));
        server.undo_all(&job.mentions("warnings", "all: true restores: dev.db.")).succeeded();
        assert_eq!(rows(&world), 1);
    }
}

#[test]
fn that_holds_whichever_of_them_is_ignored() {
    for pattern in ["*.db", "*.db-*", "nothing"] {
        for later in [None, Some(true), Some(false)] {
            let (world, server) = project_ignoring(pattern);
            let job = job_beside_a_writer(&world, &server, true);
            if let Some(exits_cleanly) = later {
                change(&world, INSERT, exits_cleanly);
                server.undo_all(&job);
            }
            server.undo_paths(&job, &["dev.db"]);
            assert_eq!(rows(&world), if later.is_some() { 3 } else { 1 }, "{pattern} {later:?}");
        }
    }
}

#[test]
fn apply_puts_no_database_under_a_newer_log() {
    let (world, server) = project_ignoring("*.db-*");
    assert_eq!(rows(&world), 1);
    let job =
        server.run(task!([["write", "dev.db", "\0other"], ["say", "Done."]], "isolate": true));
    change(&world, INSERT, false);
    server.apply(&job).refused("conflict").mentions("message", "its log: dev.db");
    assert_eq!(rows(&world), 2);
}

#[test]
fn one_that_a_program_has_open_stays() {
    let (world, server) = project();
    let open = Connection::open(world.path("project/dev.db")).unwrap();
    open.execute_batch(INSERT).unwrap();
    let job = job_beside_a_writer(&world, &server, true);
    server.undo_paths(&job, &["dev.db"]).is("total_files", 0).mentions("warnings", "is open");
    open.execute_batch(INSERT).unwrap();
    assert_eq!(rows(&world), 4);
}

#[test]
fn a_text_with_a_like_name_is_no_log() {
    let (world, server) = repository(json!([["write", ".gitignore", "work*"]]));
    world.edit(json!([["write", "work", "plan"], ["write", "work-journal", "old"]]));
    let job = server.run(task!([by_command("work-journal", "new"), ["say", "Done."]]));
    server.undo_all(&job.mentions("warnings", "restores: work-journal.")).succeeded();
    assert_eq!(world.read("work-journal"), "old");
}
