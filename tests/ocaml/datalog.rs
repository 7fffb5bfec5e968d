//! `windrow datalog`, as a command. The language has its tests in its own crate.

use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use libtest_mimic::Trial;

use crate::support::{Outcome, Verdict, Workspace, ocaml_test, repository, succeed};
use crate::trials;

pub(crate) fn trials() -> Vec<Trial> {
    let mut all = trials![Trial::test: prints_in_each_format, writes_all_or_nothing, processes_share_a_run, a_lost_process_is_an_error];
    all.extend(trials![ocaml_test: a_program_has_the_relations_of_its_files]);
    all
}

/// It makes symbols, negates and counts, which are what processes must agree on.
const WALKS: &str = r#"
.decl edge(from: number, to: number)
edge(x, (x * 7 + 1) % 300), edge(x, (x * 11) % 300) :- x = range(0, 300).
.decl walk(name: symbol, end: number, length: number)
walk(to_string(x % 40), x, 0) :- edge(x, _).
walk(cat(name, ">", to_string(y % 3)), y, n + 1) :- walk(name, x, n), edge(x, y), n < 5.
.decl ends(name: symbol, ends: number)
ends(name, count : walk(name, _, _)) :- walk(name, _, 5), !walk(name, 7, _).
.output ends
.printsize walk
"#;

fn with_rules(rules: &str) -> Verdict<Workspace> {
    let workspace = Workspace::new()?;
    fs::write(workspace.path("rules.dl"), rules)?;
    Ok(workspace)
}

fn datalog(workspace: &Workspace, words: &str) -> Command {
    let mut command = workspace.windrow();
    command
        .args(["datalog", "rules.dl"])
        .args(words.split_whitespace());
    command
}

fn prints_in_each_format() -> Verdict {
    let workspace = with_rules(
        ".decl r(name: symbol, n: number)\nr(\"a,\\\"b\", 10). r(\"c\", 0).\nr(\"c\", n - 1) :- r(_, n), n = 0.\n.output r",
    )?;
    let printed =
        |words| Ok::<_, libtest_mimic::Failed>(succeed(&mut datalog(&workspace, words))?.text());
    assert_eq!(
        printed("")?,
        "r: 3 rows\nname   n\na,\"b  10\nc     -1\nc      0\n"
    );
    assert_eq!(
        printed("--format csv")?,
        "name,n\n\"a,\"\"b\",10\nc,-1\nc,0\n"
    );
    let json: serde_json::Value = serde_json::from_str(&printed("--json")?)?;
    assert_eq!(
        json["relations"][0]["rows"][1],
        serde_json::json!(["c", -1])
    );
    assert_eq!(
        printed("--explain r(\"c\",-1)")?,
        "r(\"c\", -1)  // rules.dl:3\n  r(\"c\", 0)  // given\n"
    );
    assert!(
        succeed(&mut datalog(&workspace, "--profile"))?
            .stderr
            .contains("1  r         rules.dl:3")
    );
    assert_eq!(printed("-D out")?, "");
    assert_eq!(
        fs::read_to_string(workspace.path("out/r.csv"))?,
        "a,\"b\t10\nc\t-1\nc\t0\n"
    );
    Ok(())
}

fn writes_all_or_nothing() -> Verdict {
    let workspace =
        with_rules(".decl a, n(x: number) a(0). n(x) :- a(x). n(x + 1) :- n(x). .output a, n")?;
    let outcome = Outcome::of(&mut datalog(&workspace, "-D out --max-tuples 1000"))?;
    assert!(
        outcome.status == 1
            && outcome
                .stderr
                .contains("`n` passed the limit of 1000 tuples"),
        "{}",
        outcome.stderr
    );
    assert!(!workspace.path("out").exists());
    fs::write(
        workspace.path("rules.dl"),
        ".decl a(x: number) .output a(filename=\"rules.dl\")",
    )?;
    assert!(
        Outcome::of(&mut datalog(&workspace, "-D ."))?
            .stderr
            .contains("would be overwritten")
    );
    Ok(())
}

/// Writes the file of hosts, with ports on the loopback address that were free just now.
fn reserve(workspace: &Workspace, count: usize) -> Verdict {
    let listeners: Vec<_> = (0..count)
        .map(|_| TcpListener::bind("127.0.0.1:0"))
        .collect::<Result<_, _>>()?;
    let lines: Vec<_> = listeners
        .iter()
        .map(|it| Ok(format!("{}\r\n", it.local_addr()?)))
        .collect::<std::io::Result<_>>()?;
    Ok(fs::write(workspace.path("hosts"), lines.concat())?)
}

fn together(workspace: &Workspace, flags: &[&str]) -> Verdict<Vec<Outcome>> {
    reserve(workspace, flags.len())?;
    thread::scope(|scope| {
        let start = |(index, flags)| {
            scope.spawn(move || {
                Outcome::of(&mut datalog(
                    workspace,
                    &format!("--hosts hosts --process {index} {flags}"),
                ))
            })
        };
        let threads: Vec<_> = flags.iter().enumerate().map(start).collect();
        threads
            .into_iter()
            .map(|it| it.join().expect("it does not panic"))
            .collect()
    })
}

fn processes_share_a_run() -> Verdict {
    let workspace = with_rules(WALKS)?;
    let alone = succeed(&mut datalog(&workspace, "-j1"))?.text();
    assert!(alone.lines().count() > 100);
    assert_eq!(succeed(&mut datalog(&workspace, "-j3"))?.text(), alone);
    for flags in [&["-j2"; 2][..], &["-j1"; 3]] {
        for (index, outcome) in together(&workspace, flags)?.iter().enumerate() {
            assert_eq!(
                (outcome.status, &*outcome.stderr, &*outcome.text()),
                (0, "", if index == 0 { &*alone } else { "" })
            );
        }
    }
    for outcome in together(&workspace, &["-j1", "-j2"])? {
        assert!(
            outcome.status == 1 && outcome.stderr.contains("as many threads"),
            "{}",
            outcome.stderr
        );
    }
    let outcomes = together(&workspace, &["-j1", "-j1 --max-tuples 500"])?;
    assert!(
        outcomes[0]
            .stderr
            .starts_with("error: lost the process at 127.0.0.1:")
            && outcomes[1].stderr.contains("limit of 500")
    );
    Ok(())
}

fn a_lost_process_is_an_error() -> Verdict {
    let workspace = with_rules(".decl n(x: number) n(0). n(x + 1) :- n(x). .output n")?;
    for victim in [0, 1] {
        reserve(&workspace, 2)?;
        let start = |index| {
            let words = format!("datalog rules.dl -j1 -D out --hosts hosts --process {index}");
            // The workspace's own commands run under another process, which would be the one killed.
            let mut command = Command::new(env!("CARGO_BIN_EXE_windrow"));
            command
                .args(words.split(' '))
                .current_dir(workspace.path(""))
                .stderr(Stdio::piped())
                .spawn()
        };
        let (mut killed, survivor) = (start(victim)?, start(1 - victim)?);
        // Its workers start once it is connected.
        while fs::read_dir(format!("/proc/{}/task", survivor.id()))?.count() < 4 {
            assert!(killed.try_wait()?.is_none());
            thread::sleep(Duration::from_millis(10));
        }
        killed.kill()?;
        killed.wait()?;
        let outcome = survivor.wait_with_output()?;
        let stderr = String::from_utf8_lossy(&outcome.stderr);
        assert!(
            outcome.status.code() == Some(1)
                && stderr.starts_with("error: lost the process at")
                && stderr.lines().count() == 1,
            "{stderr}"
        );
        assert!(!workspace.path("out").exists());
    }
    Ok(())
}

fn a_program_has_the_relations_of_its_files() -> Verdict {
    let workspace =
        Workspace::with_program(&fs::read_to_string(repository("fixtures/reports/shop.ml"))?)?;
    succeed(workspace.windrow().args(["facts", "app.bc", "-o", "facts"]))?;
    let schema = fs::read_to_string(workspace.path("facts/schema.dl"))?;
    let names = schema
        .lines()
        .filter_map(|it| Some(it.strip_prefix(".decl ")?.split_once('(')?.0));
    let outputs: String = names.map(|it| format!(".output {it}\n")).collect();
    fs::write(workspace.path("rules.dl"), &outputs)?;
    succeed(&mut datalog(&workspace, "app.bc -D direct"))?;
    fs::write(
        workspace.path("rules.dl"),
        format!("#include \"facts/schema.dl\"\n{outputs}"),
    )?;
    succeed(&mut datalog(&workspace, "-F facts -D loaded"))?;
    assert!(fs::metadata(workspace.path("direct/sources.csv"))?.len() > 10_000);
    succeed(workspace.command("diff").args(["-r", "direct", "loaded"])).map(drop)
}
