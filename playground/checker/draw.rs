//! The picture of an expression.

use ifpc::draw::{self, Picture};
use ifpc::verify::{Model, Options, View, ViewError};
use serde::Deserialize;

use crate::job::{Event, Files};

/// What to draw, as `ifpc draw` takes it. A blank text asks for the default.
#[derive(Deserialize)]
pub struct Subject {
    expression: String,
    secret: String,
    observer: String,
    guards: bool,
}

pub fn run(files: Files, subject: Subject, options: &Options) -> Event {
    let Subject { expression, secret, observer, guards } = subject;
    let (world, root) = files.into_world();
    let model = match Model::evaluate(&world, &root, &expression, options) {
        Ok(model) => model,
        Err(report) => return Event::errors(&report),
    };
    let given = |text: String| Some(text).filter(|text| !text.trim().is_empty());
    let view = View { secret: given(secret), observer: given(observer), guards, ..View::default() };
    let layout = draw::Options { title: Some(expression.clone()), ..draw::Options::default() };
    match model.draw(&world, &view, &layout, &model.budget()) {
        Ok(Picture { text, shown, total }) => Event::Drawn { svg: text, shown, total },
        Err(ViewError::Expression(report)) => Event::errors(&report),
        Err(error) => Event::Refused { message: format!("Cannot draw {expression}: {error}.") },
    }
}
