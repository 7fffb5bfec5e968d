use windrow_ir::{Body, BodyBuilder, Case, Cont, Dominators, Role, Simple};

fn reaches(body: &Body, goal: Cont, avoiding: Option<Cont>) -> bool {
    let (mut seen, mut pending) = (Vec::new(), vec![Body::ENTRY]);
    while let Some(cont) = pending.pop() {
        if Some(cont) != avoiding && !seen.contains(&cont) {
            seen.push(cont);
            pending.extend(body.successors(cont));
        }
    }
    seen.contains(&goal)
}

#[test]
fn dominance_meets_its_definition_on_random_graphs() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..1000 {
        let mut builder = BodyBuilder::new([]);
        let count = rng.usize(1..14);
        let conts: Vec<_> = (0..count)
            .map(|_| builder.declare(Role::Normal, []))
            .collect();
        for next in conts.iter().map(Some).chain([None]) {
            let cases = (0..rng.i64(1..4)).map(|value| {
                let target = conts[rng.usize(..count)];
                Case { value, target }
            });
            builder.switch(Simple::UNIT, cases, None);
            next.inspect(|&&next| builder.start(next));
        }
        let body = builder.finish();
        let dominators = Dominators::new(&body);
        for below in body.conts.keys() {
            for above in body.conts.keys() {
                let expected = reaches(&body, below, None) && !reaches(&body, below, Some(above));
                assert_eq!(dominators.dominates(above, below), expected, "{body:?}");
            }
        }
    }
}
