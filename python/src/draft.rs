//! Makes an automaton of Python's lists, and refuses what is none.

use ifpc::automaton::{Automaton, Event, EventSet, StateId, StateSet, Symbol, Transition};
use ifpc::budget::Budget;
use ifpc::formats::{Contents, MAX_LABELS};
use ifpc::report::terminal::clipped;
use ifpc::source::MAX_FILE_SIZE;
use ifpc::verify::{MAX_EVENTS, MAX_TRANSITIONS};
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyList, PyString, PyTuple};

use crate::errors::{self, wrong_type};
use crate::{options, packing};

/// The items between two looks at Ctrl-C and the memory.
const POLL_ITEMS: usize = 1 << 14;

/// The transitions whose states are looked up together.
const BATCH: usize = 64;

const DOING: &str = "building the automaton";

/// The arguments of `ifpc.Automaton`, by their keywords.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Lists<'py> {
    states: Bound<'py, PyAny>,
    alphabet: Bound<'py, PyAny>,
    initial: Bound<'py, PyAny>,
    transitions: Bound<'py, PyAny>,
    /// The transitions of a pickle, in place of those.
    packed: Option<Bound<'py, PyBytes>>,
    #[pyo3(item("final"))]
    finals: Option<Bound<'py, PyAny>>,
    labels: Vec<(Bound<'py, PyAny>, Bound<'py, PyAny>)>,
    unobservable: Bound<'py, PyAny>,
    uncontrollable: Bound<'py, PyAny>,
}

pub fn contents(lists: &Lists, is_transducer: bool) -> PyResult<Contents> {
    let automaton = Automaton { outputs: is_transducer.then(Vec::new), ..Automaton::default() };
    let mut draft = Draft { automaton, name_bytes: 0, budget: options::defaults().budget() };
    draft.each("states", &lists.states, |draft, item| draft.state(item).map(drop))?;
    draft.each("alphabet", &lists.alphabet, |draft, item| draft.event(item).map(drop))?;
    draft.each("initial", &lists.initial, |draft, item| {
        draft.state(item).map(|state| draft.automaton.initial.push(state))
    })?;
    match &lists.packed {
        Some(bytes) => packing::unpack(bytes.as_bytes(), &mut draft.automaton)?,
        None => draft.transitions(&lists.transitions)?,
    }
    draft.automaton.finals = match &lists.finals {
        Some(finals) => draft.known_states("final", finals)?,
        None => (0..draft.automaton.states.len()).collect(),
    };
    if lists.labels.len() > MAX_LABELS {
        return Err(too_many(MAX_LABELS, "labels"));
    }
    for (name, states) in &lists.labels {
        let name = text("a label", name)?;
        let states = draft.known_states(&format!("labels['{}']", clipped(name, 40)), states)?;
        draft.automaton.label(name).union_with(&states);
    }
    draft.automaton.unobservable = draft.known_events("unobservable", &lists.unobservable)?;
    draft.automaton.uncontrollable = draft.known_events("uncontrollable", &lists.uncontrollable)?;
    Contents::of(draft.automaton, &draft.budget).map_err(|error| errors::export(error, DOING))
}

struct Draft {
    automaton: Automaton,
    /// The length of the names of all states and events.
    name_bytes: usize,
    budget: Budget,
}

impl Draft {
    /// Has `add` take each item of `list`, which is the argument `name`.
    fn each(
        &mut self,
        name: &str,
        list: &Bound<PyAny>,
        mut add: impl FnMut(&mut Self, &Bound<PyAny>) -> PyResult<()>,
    ) -> PyResult<()> {
        self.walk(name, list, |draft, index, item| {
            add(draft, &item).map_err(|error| placed(list.py(), error, name, index))
        })
    }

    /// Visits each item of `list` with its index, within the limits.
    fn walk<'py>(
        &mut self,
        name: &str,
        list: &Bound<'py, PyAny>,
        mut visit: impl FnMut(&mut Self, usize, Bound<'py, PyAny>) -> PyResult<()>,
    ) -> PyResult<()> {
        let py = list.py();
        let not_a_list = || wrong_type(&format!("{name} must be a list or another iterable"), list);
        // Its letters would pass for names.
        if list.is_instance_of::<PyString>() || list.is_instance_of::<PyBytes>() {
            return Err(not_a_list());
        }
        let items = list.try_iter().map_err(|error| {
            if error.is_instance_of::<PyTypeError>(py) { not_a_list() } else { error }
        })?;
        for (index, item) in items.enumerate() {
            if index == MAX_TRANSITIONS {
                return Err(too_many(MAX_TRANSITIONS, &format!("items in {name}")));
            }
            if index % POLL_ITEMS == POLL_ITEMS - 1 {
                py.check_signals()?;
                self.budget.poll().map_err(|cause| errors::exhausted(cause, DOING))?;
            }
            visit(self, index, item?)?;
        }
        Ok(())
    }

    fn transitions(&mut self, list: &Bound<PyAny>) -> PyResult<()> {
        let (mut batch, is_transducer) = (Vec::new(), self.automaton.outputs.is_some());
        let place = |error, index| placed(list.py(), error, "transitions", index);
        let flush = |draft: &mut Self, batch: &mut Vec<Bound<PyTuple>>| {
            draft.prefetch(batch);
            batch.drain(..).try_for_each(|fields| {
                let index = draft.automaton.transitions.len();
                draft.transition(&fields).map_err(|error| place(error, index))
            })
        };
        self.walk("transitions", list, |draft, index, item| {
            batch.push(fields(item, is_transducer).map_err(|error| place(error, index))?);
            if batch.len() == BATCH { flush(draft, &mut batch) } else { Ok(()) }
        })?;
        flush(self, &mut batch)
    }

    /// The targets of a large automaton lie all over the memory, first as Python's objects and then
    /// in the table of names. In short loops the processor fetches many at once.
    fn prefetch(&self, batch: &[Bound<PyTuple>]) {
        let targets = batch.iter().filter_map(|it| it.get_borrowed_item(it.len() - 1).ok());
        let targets: Vec<_> = targets.collect();
        let names: Vec<_> =
            targets.iter().filter_map(|it| it.cast_exact::<PyString>().ok()).collect();
        self.automaton.states.prefetch(names.iter().filter_map(|name| name.to_str().ok()));
    }

    fn transition(&mut self, fields: &Bound<PyTuple>) -> PyResult<()> {
        let width = fields.len();
        let from = self.state(&*fields.get_borrowed_item(0)?)?;
        let symbol = self.symbol(&*fields.get_borrowed_item(1)?)?;
        if width == 4 {
            let output = self.symbol(&*fields.get_borrowed_item(2)?)?;
            self.automaton.outputs.get_or_insert_default().push(output);
        }
        let to = self.state(&*fields.get_borrowed_item(width - 1)?)?;
        self.automaton.transitions.push(Transition::new(from, symbol, to));
        Ok(())
    }

    fn state(&mut self, item: &Bound<PyAny>) -> PyResult<StateId> {
        const RULE: &str = "a state must be a str or an int";
        let mut digits = itoa::Buffer::new();
        let name = match item.cast::<PyString>() {
            Ok(name) => name.to_str()?,
            Err(_) if item.is_instance_of::<PyBool>() => return Err(wrong_type(RULE, item)),
            Err(_) => digits.format(item.extract::<i64>().map_err(|error| {
                match error.is_instance_of::<PyOverflowError>(item.py()) {
                    true => PyValueError::new_err("a state's number must fit in 64 bits"),
                    false => wrong_type(RULE, item),
                }
            })?),
        };
        self.room_for(name)?;
        let count = self.automaton.states.len();
        let state = self.automaton.state(name);
        if state.index() == count {
            self.count_name("a state", name)?;
        }
        Ok(state)
    }

    fn symbol(&mut self, item: &Bound<PyAny>) -> PyResult<Symbol> {
        if item.is_none() { Ok(Symbol::EPSILON) } else { self.event(item) }
    }

    fn event(&mut self, item: &Bound<PyAny>) -> PyResult<Symbol> {
        let name =
            item.cast::<PyString>().map_err(|_| wrong_type("an event must be a str", item))?;
        let name = name.to_str()?;
        if let Some(event) = self.automaton.events.find(name) {
            return Ok(Symbol(event.0));
        }
        if name.is_empty() {
            return Err(PyValueError::new_err("an event needs a name; an empty move has None"));
        }
        self.room_for(name)?;
        self.count_name("an event", name)?;
        let symbol = self.automaton.event(name);
        if symbol.index() < MAX_EVENTS { Ok(symbol) } else { Err(too_many(MAX_EVENTS, "events")) }
    }

    fn room_for(&self, name: &str) -> PyResult<()> {
        match (self.name_bytes + name.len()) as u64 <= MAX_FILE_SIZE {
            true => Ok(()),
            false => Err(PyValueError::new_err("the names are longer than the limit of 1 GiB")),
        }
    }

    fn count_name(&mut self, what: &str, name: &str) -> PyResult<()> {
        self.name_bytes += name.len();
        one_line(what, name)
    }

    /// The states in `list`. One that is new is more likely misspelt than meant.
    fn known_states(&mut self, name: &str, list: &Bound<PyAny>) -> PyResult<StateSet> {
        let count = self.automaton.states.len();
        let mut states = StateSet::with_capacity(count);
        self.budget.reserve(count / 8).map_err(|cause| errors::exhausted(cause, DOING))?;
        self.each(name, list, |draft, item| {
            let state = draft.state(item)?.index();
            (state < count).then(|| states.insert(state)).ok_or_else(|| unknown("state", item))
        })?;
        Ok(states)
    }

    fn known_events(&mut self, name: &str, list: &Bound<PyAny>) -> PyResult<EventSet> {
        let (count, mut events) = (self.automaton.alphabet.len(), Vec::new());
        self.each(name, list, |draft, item| {
            let event = Event(draft.event(item)?.0);
            (event.index() < count)
                .then(|| events.push(event))
                .ok_or_else(|| unknown("event", item))
        })?;
        Ok(events.into_iter().collect())
    }
}

/// The parts of a transition. A list is copied, since its generator may fill it anew.
fn fields(item: Bound<PyAny>, is_transducer: bool) -> PyResult<Bound<PyTuple>> {
    let (width, rule) = match is_transducer {
        false => (3, "a transition must be (source, event, target)"),
        true => (4, "a transition must be (source, input, output, target)"),
    };
    let fields = item.cast_into::<PyTuple>().or_else(|error| {
        let item = error.into_inner();
        item.cast::<PyList>().map(PyListMethods::to_tuple).map_err(|_| wrong_type(rule, &item))
    })?;
    match fields.len() {
        count if count == width => Ok(fields),
        count => Err(PyValueError::new_err(format!("{rule}, not {count} items"))),
    }
}

/// The name of a label or of an automaton.
pub fn text<'a>(what: &str, item: &'a Bound<PyAny>) -> PyResult<&'a str> {
    let rule = || wrong_type(&format!("the name of {what} must be a str"), item);
    let name = item.cast::<PyString>().map_err(|_| rule())?.to_str()?;
    one_line(what, name).map(|()| name)
}

fn one_line(what: &str, name: &str) -> PyResult<()> {
    match name.contains(['\n', '\r', '\0']) {
        true => {
            Err(PyValueError::new_err(format!("the name of {what} holds a line end or a zero")))
        }
        false => Ok(()),
    }
}

fn too_many(limit: usize, what: &str) -> PyErr {
    PyValueError::new_err(format!("an automaton can have at most {limit} {what}"))
}

fn unknown(kind: &str, item: &Bound<PyAny>) -> PyErr {
    let name = format!("{item:?}");
    PyValueError::new_err(format!("the automaton has no {kind} {}", clipped(&name, 100)))
}

/// `error`, which is about the item at `index` of the argument `name`, with that place in its text.
fn placed(py: Python, error: PyErr, name: &str, index: usize) -> PyErr {
    let text = format!("item {index} of {name}: {}", error.value(py));
    match () {
        () if error.is_instance_of::<PyTypeError>(py) => PyTypeError::new_err(text),
        () if error.is_instance_of::<PyValueError>(py) => PyValueError::new_err(text),
        () => error,
    }
}
