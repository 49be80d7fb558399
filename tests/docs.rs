//! Runs the models and commands in the README and in `docs/`.
//!
//! Each page has a scratch folder with a copy of `examples/`. The words after a fence's opening say
//! what happens to its block:
//!
//! | Fence | The block |
//! |---|---|
//! | `ifp` | is a whole file that must pass `ifpc check`, or meet its `// expect:` line |
//! | `ifp continued` | is added to the end of the page's last model |
//! | `ifp fragment` | is not run |
//! | `... file=NAME` | is saved under that name; so is whatever continues it |
//! | `console` | has `$ ifpc ...` lines, each followed by its output, where `...` is any lines |

mod common;

use std::path::Path;

use common::{Folder, expectation, files_in, root, run_in, summary, without_times};

/// A fenced block.
struct Fence<'a> {
    line: usize,
    words: Vec<&'a str>,
    text: String,
}

fn fences(page: &str) -> Vec<Fence<'_>> {
    let (mut fences, mut lines) = (Vec::new(), page.lines().zip(1..));
    while let Some((opening, line)) = lines.next() {
        let Some((indent, words)) = opening.split_once("```") else { continue };
        if indent.trim().is_empty() {
            let body = lines.by_ref().map(|line| line.0).take_while(|line| line.trim() != "```");
            let text = body.map(|line| line.strip_prefix(indent).unwrap_or(line).to_owned() + "\n");
            fences.push(Fence {
                line,
                words: words.split_whitespace().collect(),
                text: text.collect(),
            });
        }
    }
    fences
}

/// One page, as far as it has been run.
struct Page {
    folder: Folder,
    /// The name and the text of the last model.
    model: (String, String),
}

impl Page {
    fn new() -> Self {
        let folder = Folder::with(&[]);
        copy(&root().join("examples"), &folder.path().join("examples"));
        Self { folder, model: Default::default() }
    }

    fn run(&mut self, fence: &Fence) -> Result<(), String> {
        let name = fence.words.iter().find_map(|word| word.strip_prefix("file="));
        match fence.words[..] {
            ["ifp", "fragment"] => return Ok(()),
            ["ifp", "continued"] => self.model.1 += &fence.text,
            ["ifp", ..] => self.model = (name.unwrap_or("block.ifp").into(), fence.text.clone()),
            ["console"] => return self.session(&fence.text),
            _ => {
                name.into_iter().for_each(|name| self.folder.write(name, &fence.text));
                return Ok(());
            }
        }
        let (name, source) = &self.model;
        self.folder.write(name, source);
        let expected = expectation(&fence.text);
        let command = if expected.is_some() { "verify" } else { "check" };
        let output = self.folder.run(&[command, name, "--format", "json"]);
        match summary(&output) == expected.unwrap_or_default() {
            true => Ok(()),
            false => Err(self.folder.run(&[command, name]).text()),
        }
    }

    fn session(&self, text: &str) -> Result<(), String> {
        for exchange in format!("\n{text}").split("\n$ ").skip(1) {
            let (call, expected) = exchange.split_once('\n').unwrap_or((exchange, ""));
            let words = shlex::split(call).ok_or("the quotes do not match")?;
            let words: Vec<_> = words.iter().map(String::as_str).collect();
            let arguments = match words[..] {
                ["ifpc", ..] => &words[1..],
                ["cargo", "run", ..] if words.contains(&"--") && !words.contains(&"--example") => {
                    &words[1 + words.iter().position(|&word| word == "--").unwrap()..]
                }
                _ => continue,
            };
            let output = self.folder.run(arguments);
            let (expected, found) = (without_times(expected), output.text());
            let is_right = match expected.trim() {
                "" => output.status != 2,
                _ => matches(&lines(&expected), &lines(&found)),
            };
            if !is_right {
                return Err(format!("$ {call}\n{found}"));
            }
        }
        Ok(())
    }
}

fn copy(from: &Path, to: &Path) {
    if from.is_dir() {
        std::fs::create_dir_all(to).unwrap();
        for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
            copy(&entry.path(), &to.join(entry.file_name()));
        }
    } else {
        std::fs::copy(from, to).unwrap();
    }
}

/// The lines that have text, without the times in JSON, and with runs of spaces as one.
fn lines(text: &str) -> Vec<String> {
    let timeless =
        text.lines().map(|line| line.split_inclusive("\"seconds\"").next().unwrap_or(line));
    let spaced = timeless.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    spaced.filter(|line| !line.is_empty()).collect()
}

fn matches(expected: &[String], found: &[String]) -> bool {
    match expected {
        [] => found.is_empty(),
        [gap, rest @ ..] if gap == "..." => (0..=found.len()).any(|at| matches(rest, &found[at..])),
        [line, rest @ ..] => found.first() == Some(line) && matches(rest, &found[1..]),
    }
}

fn pages() -> impl Iterator<Item = (std::path::PathBuf, String)> {
    let paths = files_in(&root().join("docs"), "md").into_iter().chain([root().join("README.md")]);
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
}

#[test]
fn every_model_and_command_does_what_its_page_says() {
    let mut failures = Vec::new();
    for (path, text) in pages() {
        let mut page = Page::new();
        for fence in fences(&text) {
            let failure = page.run(&fence).err();
            failures.extend(failure.map(|why| format!("{}:{}\n{why}", path.display(), fence.line)));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_link_to_a_file_leads_somewhere() {
    let mut broken = Vec::new();
    for (path, text) in pages() {
        // What stands between backticks is code, such as `first[K](V)`.
        let links = text.split('`').step_by(2).flat_map(|prose| prose.split("](").skip(1));
        let files = links.filter_map(|link| link.split([')', '#']).next());
        let missing =
            files.filter(|file| !file.contains(':') && !path.with_file_name(file).exists());
        broken.extend(missing.map(|file| format!("{}: {file}", path.display())));
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn the_library_reference_is_current() {
    let page = std::fs::read_to_string(root().join("docs/library.md")).unwrap();
    let current = run_in(root(), &["doc", "--markdown"]).stdout;
    let advice = "run `cargo run -- doc --markdown > docs/library.md`";
    assert!(page.lines().eq(current.lines()), "{advice}");
}

#[test]
fn every_declaration_of_the_library_has_an_example_that_holds() {
    let reference = run_in(root(), &["doc", "--markdown"]).stdout;
    let modules: Vec<_> = reference.split("\n## ").filter(|one| one.starts_with("std.")).collect();
    assert_eq!(modules.len(), files_in(&root().join("stdlib"), "ifp").len());
    for module in modules {
        for entry in module.split("\n### `").skip(1) {
            let name = entry.split('`').next().unwrap();
            assert!(fences(entry).iter().any(|fence| fence.text.contains(name)), "{name}");
        }
        let model: String = fences(module).into_iter().map(|fence| fence.text).collect();
        let output = common::run("verify", &model, &[]);
        assert!(output.status == 0 && output.stderr.is_empty(), "{}", output.text());
    }
}
