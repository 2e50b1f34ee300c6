//! An ignored SQLite database and its log go back together or not at all.

use crate::kit::*;
use rusqlite::Connection;
use rusqlite::config::DbConfig;

/// A database of one row that is only in its log, as a killed development server leaves it.
fn project() -> (World, Server) {
    let (world, server) = repository(json!([["write", ".gitignore", "dev.db*\n"]]));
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
    server.result(&job).succeeded().mentions("warnings", "only if named in paths: dev.db.")
}

#[test]
fn all_never_puts_an_old_log_beside_a_newer_database() {
    for exits_cleanly in [true, false] {
        let (world, server) = project();
        let job = job_beside_a_writer(&world, &server, exits_cleanly);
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
