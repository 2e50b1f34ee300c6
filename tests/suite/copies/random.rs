//! After random changes to both trees, and after a kill in mid-sync, a reused copy equals a new one.

use std::os::unix::ffi::OsStrExt;

use super::git::ask;
use super::*;

/// Few names, so that changes collide. The last three are ignored.
const NAMES: &[&str] = &["a", "b c", "src", "m.rs", "dist", "x.log", "node_modules"];
const COMMANDS: &[&str] = &[
    "add -A",
    "commit --allow-empty -am Work",
    "switch -C one",
    "switch -C two",
    "switch --detach",
    "branch -D one",
    "tag -f v1",
    "reset",
    "stash",
    "repack -ad",
    "pack-refs --all",
    "config core.fileMode false",
];

/// A project, and a folder outside it into which links lead.
struct Game {
    server: Server,
    world: World,
    dice: Dice,
    seed: u64,
}

impl Game {
    fn new(seed: u64) -> Self {
        let world = World::new();
        world.write("outside/a", "theirs");
        world.write("outside/src/a", "theirs");
        fill(&world, json!([]));
        let server = world.connect(os::obey_permissions(&mut world.command()));
        let mut game = Self { server, world, dice: Dice(seed), seed };
        game.change_project(40);
        game.world.commit_in(".");
        game.change_project(5);
        game
    }

    fn change_project(&mut self, count: usize) {
        change(&self.world, &mut self.dice, Path::new(&self.world.project), count);
    }
}

/// Makes changes in a project or a copy. Those that are not possible there are passed over.
fn change(world: &World, dice: &mut Dice, root: &Path, count: usize) {
    for _ in 0..count {
        if dice.below(8) == 0 {
            let words = dice.pick(COMMANDS).unwrap();
            println!("{root:?}: git {words}");
            world.try_git(&format!("-C {} {words}", root.display()));
        } else if let Some(steps) = action(world, dice, root) {
            println!("{root:?}: {steps}");
            edit_in(root, steps);
        }
    }
}

fn action(world: &World, dice: &mut Dice, root: &Path) -> Option<Value> {
    let tree = Tree::of(root).without(".git").without(".gitignore").without("build");
    let paths = |wanted: fn(&Node) -> bool| -> Vec<String> {
        let fitting = tree.0.iter().filter(|(_, node)| wanted(node));
        fitting.map(|(path, _)| String::from_utf8_lossy(path).into()).collect()
    };
    let folders = paths(|node| matches!(node, Node::Dir { .. }));
    let parent = dice.pick(&folders).filter(|_| dice.below(3) > 0);
    let fresh = parent.map_or(String::new(), |parent| parent + "/") + dice.pick(NAMES)?;
    let fresh = Some(fresh).filter(|path| !tree.0.contains_key(path.as_bytes()));
    // A write to a file that has a second name would be the test's own damage.
    let is_single = |path: &String| {
        std::os::unix::fs::MetadataExt::nlink(&fs::metadata(root.join(path)).unwrap()) == 1
    };
    let file = dice.pick(&paths(|node| matches!(node, Node::File { .. }))).filter(is_single);
    let (any, folder) = (dice.pick(&paths(|_| true)), dice.pick(&folders));
    let inside = format!("{}/a", root.display());
    let text =
        dice.pick(&["", "one\n", "two\n", "\0binary", &inside, &format!("\0{inside}")])?.to_owned();
    let outside = [world.path("outside/a"), world.path("outside/src")];
    let target = dice.pick(&["a", "src", "nothing", &inside, &outside[0], &outside[1]])?.to_owned();
    let steps = match dice.below(16) {
        0..=2 => json!([["write", fresh?, text]]),
        3 | 4 => json!([["write", fresh? + "/" + dice.pick(NAMES)?, text]]),
        5 => json!([["write", file?, text]]),
        6..=8 => {
            let size = fs::metadata(root.join(file.as_ref()?)).unwrap().len();
            json!([["forge", file?, dice.pick(&["x", "y", "z"])?.repeat(size as usize)]])
        }
        9 => json!([["delete", any?]]),
        10 => json!([["rename", any.clone()?, fresh.filter(|to| !to.starts_with(&any.unwrap()))?]]),
        11 => json!([["delete", any.clone()?], [dice.pick(&["write", "mkdir"])?, any?, text]]),
        12 => json!([["delete", any.clone()?], ["symlink", any?, target]]),
        13 => json!([["delete", any.clone()?], ["hardlink", any?, outside[0]]]),
        14 => json!([["chmod", file?, dice.pick(&["444", "600", "755"])?]]),
        _ => json!([["chmod", folder?, dice.pick(&["555", "700", "755"])?]]),
    };
    // Only root gets past the modes that earlier changes set.
    let is_open = |path: &Path| fs::metadata(path).is_ok_and(|file| !file.permissions().readonly());
    let may_change = |step: &Value| {
        let names = if step[0] == "rename" { &[1, 2][..] } else { &[1] };
        let paths = names.iter().map(|&at| root.join(step[at].as_str().unwrap()));
        let paths: Vec<_> = paths.collect();
        let above = paths.iter().flat_map(|path| path.ancestors().take_while(|&path| path != root));
        step[0] == "chmod" || above.filter(|path| path.exists()).all(is_open)
    };
    steps.as_array()?.iter().all(may_change).then_some(steps)
}

/// All that a job could tell of its copy, with the copy's path taken out.
fn view(world: &World, copy: &Visit) -> (Tree, Vec<String>) {
    let slot = copy.slot().to_str().unwrap();
    let plain = |bytes: &[u8]| String::from_utf8_lossy(bytes).replace(slot, "<slot>");
    let mut tree = Tree::of(&copy.dir).without(".git");
    for node in tree.0.values_mut() {
        match node {
            Node::File { bytes, .. } => *bytes = plain(bytes).into(),
            Node::Link(target) => *target = plain(target.as_os_str().as_bytes()).into(),
            Node::Dir { .. } => {}
        }
    }
    let questions = [
        "status --porcelain=v2 --branch --ignored",
        "ls-files -sv",
        "for-each-ref",
        "rev-list --all --reflog --objects",
        "config --local --list",
    ];
    (tree, questions.map(|words| plain(ask(world, &copy.dir, words).as_bytes())).into())
}

/// Starts a job, which must get the project's only copy, and compares that with one made elsewhere.
#[track_caller]
fn assert_like_new<'a>(world: &'a World, server: &'a Server) -> Visit<'a> {
    let theirs = || [world.tree(), Tree::of(world.path("outside"))];
    let (before, idle) = (theirs(), slots(world));
    let reused = Visit::new(world, server);
    assert_eq!([reused.slot()], idle[..], "the copy was not reused");
    let (elsewhere, other) = setup();
    let new = Visit::with(&elsewhere, &other, json!({"cwd": world.project}));
    let ((tree, answers), expected) = (view(world, &reused), view(&elsewhere, &new));
    tree.assert_is(&expected.0);
    assert_eq!(answers, expected.1);
    theirs().iter().zip(&before).for_each(|(tree, before)| tree.assert_is(before));
    reused
}

#[test]
fn a_reused_copy_equals_a_new_one() {
    let games: Vec<_> = (0..6).map(Game::new).collect();
    await_trust(&games.last().unwrap().world);
    for Game { server, world, dice, seed } in &mut { games } {
        let mut copy = Visit::new(world, server);
        let untouched = identity(copy.path(".gitignore"));
        for round in 0..4 {
            println!("seed {seed}, round {round}");
            let before = world.tree();
            change(world, dice, &copy.dir, 12);
            copy.end().succeeded();
            change(world, dice, &copy.dir, 4);
            world.tree().assert_is(&before);
            change(world, dice, Path::new(&world.project), 8);
            copy = assert_like_new(world, server);
        }
        assert_eq!(identity(copy.path(".gitignore")), untouched, "everything was copied again");
    }
}

#[test]
fn so_does_one_whose_runner_was_killed_in_mid_sync() {
    let Game { server, world, dice, .. } = &mut Game::new(100);
    // However late the kill comes, this server's job cannot get as far as agy's prompt.
    let (stalling, names) = (stalling(world), bulk());
    world.edit(writing(&names, "mine"));
    await_trust(world);
    let mut copy = Visit::new(world, server);
    for round in 0..5 {
        println!("round {round}");
        change(world, dice, &copy.dir, 12);
        copy.end().succeeded();
        copy.edit(writing(&names, "left"));
        change(world, dice, Path::new(&world.project), 8);
        let (job, watched) = (stalling.start(plain!("isolate": true)), dice.pick(&names).unwrap());
        eventually("the sync to reach a file", || (!copy.holds(&watched, "left")).then_some(()));
        world.kill_runner(&job);
        server.result(&job).failed("interrupted");
        change(world, dice, Path::new(&world.project), 4);
        copy = assert_like_new(world, server);
    }
}
