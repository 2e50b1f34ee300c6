//! The list of conversations: the files decide what exists, and the index only adds labels.

use std::fs;

use rusqlite::config::DbConfig;

use crate::kit::*;

fn list(server: &Server, arguments: Value) -> Reply {
    server.call("antigravity_sessions", arguments).lacks("reason")
}

#[track_caller]
fn assert_titles(server: &Server, arguments: Value, titles: &[&str]) -> Reply {
    let reply = list(server, arguments);
    assert_eq!(column(&reply["sessions"], "title"), titles, "{}", *reply);
    reply
}

/// The whole list, which must be read without changing a byte of agy's folder.
#[track_caller]
fn assert_listed(world: &World, server: &Server, titles: &[&str]) -> Reply {
    let before = Tree::of(&world.home);
    let reply = assert_titles(server, json!({}), titles);
    Tree::of(&world.home).assert_is(&before);
    reply
}

/// Two conversations, of which the index knows the older.
fn two_conversations() -> (World, Server) {
    let (world, server) = setup();
    world.store_chat(1, "First?");
    world.label(1, "Named");
    world.store_chat(2, "Second?");
    (world, server)
}

#[test]
fn a_machine_without_a_store_has_no_sessions() {
    let (world, server) = setup();
    assert_listed(&world, &server, &[]).is("sessions", json!([]));
}

#[test]
fn files_decide_what_is_listed() {
    let (world, server) = two_conversations();
    world.label(3, "Its file was pruned");
    world.store(4, &world.project, &[]);
    fs::write(world.conversation_file(5), "").unwrap();
    fs::create_dir(world.conversation_file(6)).unwrap();
    world.store_log(7, "transcript_full.jsonl", format!("{}\n", log_line(0, Entry::User("Log."))));
    world.write(&format!("{STORE}/conversations/{}.pb", conversation_id(8)), "sealed");
    world.write(&format!("{STORE}/conversations/notes.db"), "mine");
    let session = |number, title| {
        let time = format!("2020-01-01T00:0{number}:00Z");
        json!({"conversation_id": conversation_id(number), "title": title, "updated_at": time, "cwd": world.project, "steps": 2})
    };
    assert_listed(&world, &server, &["Second?", "Named"])
        .is("sessions", json!([session(2, "Second?"), session(1, "Named")]));
}

#[test]
fn subagents_are_left_out_whoever_knows_of_them() {
    let (world, server) = two_conversations();
    world.store_subagent(3, 1);
    for (number, column) in [(4, "parent_conversation_id"), (5, "nesting_depth")] {
        world.store_chat(number, "Help me.");
        world.label(number, column);
        let mark = format!("UPDATE conversation_summaries SET {column} = 1 WHERE title = ?");
        world.index().execute(&mark, [column]).unwrap();
    }
    assert_listed(&world, &server, &["Second?", "Named"]);
}

#[test]
fn a_row_that_was_rolled_back_does_not_hide_recent_work() {
    let (world, server) = two_conversations();
    world.store_chat(3, "Third?");
    world.label(3, "Stale");
    let roll_back = "UPDATE conversation_summaries SET step_count = 1, workspace_uris = '',
                     last_modified_time = '0001-01-01 00:00:00+00:00' WHERE title = 'Stale'";
    world.index().execute_batch(roll_back).unwrap();
    let reply = assert_listed(&world, &server, &["Stale", "Second?", "Named"]);
    assert_eq!(reply["sessions"][0]["steps"], 2);
    assert_eq!(reply["sessions"][0]["cwd"], world.project);
}

#[test]
fn a_file_that_was_only_touched_keeps_its_place() {
    let (world, server) = two_conversations();
    backdate(world.conversation_file(1), 0);
    assert_listed(&world, &server, &["Second?", "Named"]);
}

#[test]
fn older_and_newer_indexes_give_what_they_have() {
    for (change, title) in [
        ("DROP COLUMN nesting_depth", "Named"),
        ("DROP COLUMN workspace_uris", "Named"),
        ("DROP COLUMN last_modified_time", "Named"),
        ("ADD COLUMN mood blob; PRAGMA user_version = 99; CREATE TABLE more (a)", "Named"),
        ("RENAME COLUMN title TO caption", "First?"),
        ("RENAME TO summaries", "First?"),
    ] {
        let (world, server) = two_conversations();
        world
            .index()
            .execute_batch(&format!("ALTER TABLE conversation_summaries {change}"))
            .unwrap();
        let reply = assert_listed(&world, &server, &["Second?", title]);
        assert_eq!(column(&reply["sessions"], "cwd"), [&world.project; 2], "{change}");
    }
}

#[test]
fn a_damaged_or_missing_index_costs_only_its_labels() {
    let (world, server) = two_conversations();
    let whole = fs::read(world.index_file()).unwrap();
    let scrambled = [&whole[..4096], &vec![0xa5; whole.len() - 4096]].concat();
    for damaged in [&b"no database"[..], b"", &whole[..1000], &scrambled] {
        fs::write(world.index_file(), damaged).unwrap();
        assert_listed(&world, &server, &["Second?", "First?"]);
    }
    fs::remove_file(world.index_file()).unwrap();
    assert_listed(&world, &server, &["Second?", "First?"]);
}

#[test]
fn a_damaged_conversation_is_described_by_its_log() {
    let (world, server) = two_conversations();
    fs::write(world.conversation_file(2), "no database").unwrap();
    world.store_log(2, "transcript.jsonl", format!("{}\n", log_line(0, Entry::User("Logged?"))));
    assert_listed(&world, &server, &["Logged?", "Named"]);
}

#[test]
fn rows_still_in_the_write_ahead_log_are_read() {
    let (world, server) = two_conversations();
    let index = world.index();
    for title in ["Fresh", "Fresher"] {
        index.execute("UPDATE conversation_summaries SET title = ?", [title]).unwrap();
        assert_titles(&server, json!({}), &["Second?", title]);
    }
    // As after a crash: the log stays, and nobody has it open.
    index.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
    drop(index);
    assert_listed(&world, &server, &["Second?", "Fresher"]);

    // SQLite cannot read a log without making its shared memory again. That holds no data.
    let memory = "conversation_summaries.db-shm";
    fs::remove_file(world.path(&format!("{STORE}/{memory}"))).unwrap();
    let before = Tree::of(world.path(STORE));
    assert_titles(&server, json!({}), &["Second?", "Fresher"]);
    Tree::of(world.path(STORE)).without(memory).assert_is(&before);
}

#[test]
fn a_locked_index_gives_what_was_committed() {
    for mode in ["locking_mode = NORMAL", "locking_mode = EXCLUSIVE", "journal_mode = DELETE"] {
        let (world, server) = two_conversations();
        let index = world.index();
        let lock = format!(
            "PRAGMA {mode}; UPDATE conversation_summaries SET step_count = 3;
             BEGIN EXCLUSIVE; UPDATE conversation_summaries SET title = 'Uncommitted'"
        );
        index.execute_batch(&lock).unwrap();
        assert_titles(&server, json!({}), &["Second?", "Named"]);
        index.execute_batch("COMMIT").unwrap();
    }
}

#[test]
fn query_and_cwd_filter_before_paging() {
    let (world, server) = two_conversations();
    let [inner, sibling] = ["project/子 100%", "project-two"].map(|name| world.dir(name));
    world.store(3, &inner, &[Entry::User("Émile's 问题")]);
    world.store(4, &sibling, &[Entry::User("Second thoughts")]);
    assert_titles(&server, json!({"query": "éMILE"}), &["Émile's 问题"]);
    assert_titles(&server, json!({"query": "named"}), &["Named"]);
    assert_titles(&server, json!({"query": "%"}), &[]);
    assert_titles(&server, json!({"cwd": inner}), &["Émile's 问题"]).mentions("sessions", &inner);
    assert_titles(&server, json!({"cwd": world.project, "query": "second"}), &["Second?"]);
    let page = |offset| json!({"cwd": world.project, "limit": 2, "offset": offset});
    assert_titles(&server, page(0), &["Émile's 问题", "Second?"]).is("next_offset", 2);
    assert_titles(&server, page(1), &["Second?", "Named"]).lacks("next_offset");
    assert_titles(&server, page(9), &[]).lacks("next_offset");
}

#[test]
fn pages_hold_every_session_once_however_long_the_titles() {
    let (world, server) = setup();
    (0..100).for_each(|number| world.store_chat(number, &"长".repeat(2000)));
    list(&server, json!({})).is("next_offset", 20);
    let (mut ids, mut offset, mut pages) = (Vec::new(), json!(0), 0);
    while !offset.is_null() {
        let page = list(&server, json!({"limit": 1000, "offset": offset}));
        ids.extend(column(&page["sessions"], "conversation_id").into_iter().map(String::from));
        (offset, pages) = (page["next_offset"].clone(), pages + 1);
    }
    assert!(pages > 1);
    assert_eq!(ids, (0..100).rev().map(conversation_id).collect::<Vec<_>>());
}

#[test]
fn history_stays_beneath_the_allowed_directories() {
    let (world, _) = two_conversations();
    world.store(3, &world.dir("project-two"), &[Entry::User("Private.")]);
    world.store(4, &world.path("project/../project-two"), &[Entry::User("Roundabout.")]);
    fs::write(world.conversation_file(5), "").unwrap();
    world.store_log(5, "transcript.jsonl", format!("{}\n", log_line(0, Entry::User("Nowhere."))));
    let server = world.server_with(&[("ANTIGRAVITY_MCP_ALLOWED_DIRS", &world.project)]);
    assert_listed(&world, &server, &["Second?", "Named"]);
    let read = |number| {
        server.call("antigravity_transcript", json!({"conversation_id": conversation_id(number)}))
    };
    read(2).mentions("steps", "Second?");
    for number in 3..=5 {
        read(number).refused("not_allowed").lacks("steps");
    }
}

#[test]
fn our_jobs_are_listed_by_the_users_words_and_directory() {
    let (world, server) = setup();
    let task = json!({"project_path": world.project, "task": "Add a flag.", "isolate": true});
    let job = server.call("antigravity_execute", task).succeeded();
    server.resume(plain!("job_id": job.id())).succeeded();
    let reply = assert_titles(&server, json!({"cwd": world.project}), &["Add a flag."]);
    assert_eq!(reply["sessions"][0]["conversation_id"], job.conversation());
}
