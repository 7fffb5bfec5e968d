//! `analyze --html`, used in headless Chromium.

use libtest_mimic::Trial;
use serde_json::{Value, json};

use super::{AWKWARD_NAMES, Case, assert_has, list, needing, string};
use crate::support::{Verdict, ocaml_test, succeed};
use crate::trials;

pub(super) fn trials() -> Vec<Trial> {
    let all = trials![ocaml_test: zooms_searches_and_explains, the_address_holds_the_whole_view, the_keyboard_does_it_all, fits_a_phone, says_what_it_hides_and_means]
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
const key = key => document.activeElement.dispatchEvent(new KeyboardEvent('keydown', { key, bubbles: true }));
const state = () => [texts('#path a'), texts('h1'), $('filter').value, $('search').value];
const enter = (id, value, event) => Object.assign(document.getElementById(id), { value }).dispatchEvent(new Event(event));
"#;

/// Opens the page, and gives what `script` puts into `seen`.
fn browse(case: &Case, script: &str) -> Verdict<Value> {
    case.text(&["analyze", "--html", "page.html"])?;
    browse_at(case, "", script)
}

fn browse_at(case: &Case, address: &str, script: &str) -> Verdict<Value> {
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
            "file://{}{address}",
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

fn the_address_holds_the_whole_view() -> Verdict {
    let case = Case::new("shop.ml")?;
    let script = "
        press('Shop');
        enter('filter', 'dead', 'change');
        const steps = history.length;
        ['d', 'di', 'dis'].forEach(text => enter('search', text, 'input'));
        seen.steps = history.length - steps;
        document.querySelector('#details a').click();
        [seen.state, seen.address] = [state(), location.hash];";
    let first = browse(&case, script)?;
    let expected = json!([
        ["shop.bc", "(no library)", "Shop"],
        ["Shop.discount"],
        "dead",
        "dis"
    ]);
    assert_eq!((&first["state"], &first["steps"]), (&expected, &json!(1)));
    let script = "
        seen.copied = state();
        history.replaceState(null, '', '#function%3DShop.log');
        dispatchEvent(new PopStateEvent('popstate'));
        seen.back = state();";
    let second = browse_at(&case, string(&first["address"]), script)?;
    assert_eq!(second["copied"], expected);
    assert_eq!(
        second["back"],
        json!([["shop.bc"], ["Shop.log"], "all", ""])
    );
    Ok(())
}

fn the_keyboard_does_it_all() -> Verdict {
    let script = "
        seen.sections = texts('h2');
        map.focus();
        ['ArrowRight', 'Enter', 'Enter'].forEach(key);
        [seen.zoomed, seen.onMap] = [texts('#path a'), document.activeElement.id];
        key('Escape');
        seen.out = texts('#path a');
        $('search').focus();
        enter('search', 'discount', 'input');
        key('Enter');
        seen.focused = [document.activeElement.tagName, document.activeElement.textContent];";
    let seen = browse(&Case::new("shop.ml")?, script)?;
    assert!(list(&seen["sections"]).contains(&json!("Largest units")));
    assert_eq!(seen["zoomed"], json!(["shop.bc", "(no library)", "Shop"]));
    assert_eq!(seen["onMap"], "map");
    assert_eq!(seen["out"], json!(["shop.bc", "(no library)"]));
    assert_eq!(seen["focused"], json!(["H1", "Shop.discount"]));
    Ok(())
}

/// Chromium has no window so narrow, so the page is copied into a frame.
fn fits_a_phone() -> Verdict {
    let script = "
        seen.unnamed = drawn(box => box.item.kind === 'unit' && box.w > 20 && box.h > 14 && !box.hasLabel);
        press('Shop');
        const frame = document.body.appendChild(document.createElement('iframe'));
        frame.style = 'width: 390px; height: 800px; border: 0';
        const inner = frame.contentDocument;
        inner.head.append(document.querySelector('style').cloneNode(true));
        inner.body.append(...['header', 'main', 'aside'].map(tag => document.querySelector(tag).cloneNode(true)));
        seen.path = inner.getElementById('path').clientWidth;
        seen.width = inner.documentElement.scrollWidth;";
    let seen = browse(&Case::new("shop.ml")?, script)?;
    assert_eq!(seen["unnamed"], json!([]));
    assert!(
        seen["path"].as_u64() > Some(330) && seen["width"].as_u64() <= Some(390),
        "{seen}"
    );
    Ok(())
}

fn says_what_it_hides_and_means() -> Verdict {
    let script = "
        const open = name => (follow(link(items.get('function=' + name))), $('details').textContent);
        [seen.init, seen.escapes] = [open('Shop.%init'), open('Shop.on_signal')];
        open('Shop.log');
        [seen.summary, seen.folded] = [texts('.summary li'), texts('details:not([open]) li').length];
        enter('filter', 'live', 'change');
        enter('search', 'discount', 'input');
        seen.hidden = $('details').textContent;
        document.querySelector('#details a').click();
        seen.shown = texts('#details li a');";
    let seen = browse(&Case::new("shop.ml")?, script)?;
    assert_has(string(&seen["init"]), "top-level code of a unit");
    assert!(!string(&seen["init"]).contains("-g"));
    assert_has(string(&seen["escapes"]), "cannot see");
    assert_eq!(list(&seen["summary"]).len(), 4);
    assert_has(string(&seen["summary"][1]), "caml_install_signal_handler");
    assert!(seen["folded"].as_u64() > Some(6));
    assert_has(
        string(&seen["hidden"]),
        "Only live code is shown. 1 more matches",
    );
    assert_eq!(seen["shown"], json!(["Shop.discount"]));
    Ok(())
}
