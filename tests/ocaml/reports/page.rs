//! `analyze --html`, used in headless Chromium.

use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::{AWKWARD_NAMES, Case, assert_has, list, needing, string};
use crate::support::{Verdict, ocaml_test, succeed};
use crate::trials;

pub(super) fn trials() -> Vec<Trial> {
    let all = trials![ocaml_test: zooms_searches_and_explains]
        .into_iter()
        .chain(trials![Trial::test: shows_names_as_text]);
    all.map(|trial| needing("chromium", trial)).collect()
}

/// What a script can do to the page, as a person would.
const HANDS: &str = r#"
const texts = selector => [...document.querySelectorAll(selector)].map(found => found.textContent);
const map = document.getElementById('map');
const drawn = test => boxes.filter(test).map(box => box.item.name).sort();
const isGrey = ({ left, top, h }) => map.getContext('2d').getImageData(left + 1, top + h - 3, 1, 1).data.join() === '211,211,211,255';
const press = name => {
  const { left, top } = boxes.find(box => box.item.name === name), { x, y } = map.getBoundingClientRect();
  const point = { clientX: x + left + 2, clientY: y + top + 2, bubbles: true };
  document.elementFromPoint(point.clientX, point.clientY).dispatchEvent(new MouseEvent('click', point));
};
const enter = (id, value, event) => Object.assign(document.getElementById(id), { value }).dispatchEvent(new Event(event));
"#;

/// Opens the page, and gives what `script` puts into `seen`.
fn browse(case: &Case, script: &str) -> Verdict<Value> {
    case.text(&["analyze", "--html", "page.html"])?;
    let driver = format!(
        "<script>{{ {HANDS} const seen = {{}}; try {{ {script} }} catch (error) {{ seen.error = error.stack; }}
         document.body.textContent = 'SEEN' + encodeURIComponent(JSON.stringify(seen)) + 'SEEN'; }}</script></body>"
    );
    case.write(
        "driven.html",
        &case.read("page.html")?.replace("</body>", &driver),
    )?;
    let mut chromium = case.workspace.command("chromium");
    chromium.args([
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--window-size=1400,900",
    ]);
    chromium
        .args(["--user-data-dir=profile", "--dump-dom"])
        .arg(format!(
            "file://{}",
            case.workspace.path("driven.html").display()
        ));
    let dom = succeed(&mut chromium)?.text();
    let mut pieces = dom
        .split("SEEN")
        .nth(1)
        .ok_or("the script did not finish")?
        .split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        bytes.push(u8::from_str_radix(&piece[..2], 16)?);
        bytes.extend(piece[2..].bytes());
    }
    let seen: Value = serde_json::from_slice(&bytes)?;
    assert_eq!(seen["error"], Value::Null);
    Ok(seen)
}

fn zooms_searches_and_explains() -> Verdict {
    let case = Case::new("shop.ml")?;
    let script = "
        seen.libraries = drawn(box => box.item.kind === 'library');
        press('Shop');
        seen.path = texts('#path a');
        seen.dead = drawn(isGrey);
        seen.covered = boxes.reduce((sum, box) => sum + box.w * box.h, 0) / (map.clientWidth * map.clientHeight);
        press('Shop.log');
        seen.chain = texts('#details ol li');
        [...document.querySelectorAll('#details a')].find(link => link.textContent === 'Shop.on_signal').click();
        seen.followed = texts('h1');
        enter('search', 'DISC', 'input');
        seen.found = texts('#details a');
        document.querySelector('#details a').click();
        seen.reason = texts('#details h2');
        enter('search', '', 'input');
        enter('filter', 'dead', 'change');
        seen.filtered = boxes.length;
        document.body.dispatchEvent(new KeyboardEvent('keydown', { key: 'Escape', bubbles: true }));
        seen.out = texts('#path a');";
    let seen = browse(&case, script)?;
    assert_eq!(seen["libraries"], json!(["(no library)", "Stdlib"]));
    assert_eq!(seen["path"], json!(["shop.bc", "(no library)", "Shop"]));
    assert_eq!(seen["dead"], json!(["Shop.discount", "Shop.double"]));
    assert!(
        seen["covered"]
            .as_f64()
            .is_some_and(|share| (share - 1.0).abs() < 0.01)
    );
    let why = case.json(&["why", "Shop.log"])?;
    let lines = list(&why["answers"][0]["sections"][0]["lines"]);
    assert_eq!(list(&seen["chain"]).len(), lines.len());
    for (shown, line) in list(&seen["chain"]).iter().zip(lines) {
        assert_has(string(shown), &string(&line["text"]).replace('`', ""));
    }
    assert_eq!(seen["followed"], json!(["Shop.on_signal"]));
    assert_eq!(seen["found"], json!(["Shop.discount"]));
    assert_eq!(seen["reason"], json!(["Why it is dead"]));
    assert_eq!(seen["filtered"], 2);
    assert_eq!(seen["out"], json!(["shop.bc", "(no library)"]));
    Ok(())
}

fn shows_names_as_text() -> Verdict {
    let script = "
        const names = drawn(box => box.item.kind === 'function');
        seen.headings = names.map(name => (press(name), texts('h1')[0]));
        seen.images = document.images.length;
        seen.title = document.title;";
    let seen = browse(&Case::new("names.wir")?, script)?;
    for name in AWKWARD_NAMES {
        assert!(
            list(&seen["headings"]).contains(&name.into()),
            "{name} is not in {seen}"
        );
    }
    assert_eq!(
        (&seen["images"], &seen["title"]),
        (&json!(0), &json!("names.wir · Windrow"))
    );
    Ok(())
}
