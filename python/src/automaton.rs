//! An automaton or a transducer: its parts as Python's lists, its picture and its files.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ifpc::automaton::{self, EventSet, StateSet, Symbol};
use ifpc::budget::{Budget, Exhausted};
use ifpc::formats::{Contents, ExportFormat};
use ifpc::{draw, host};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString, PyTuple};

use crate::draft::{self, Lists};
use crate::{errors, options, packing, worker};

/// States, each as a `str` or an `int`.
type States<'py> = Vec<Bound<'py, PyAny>>;

/// An automaton or a transducer, which any number of models can share.
#[pyclass(frozen, module = "_ifpc.native")]
#[derive(Clone)]
pub struct Automaton(Arc<Contents>);

impl From<Contents> for Automaton {
    fn from(contents: Contents) -> Self {
        Self(contents.into())
    }
}

#[pymethods]
impl Automaton {
    #[new]
    fn new(lists: Lists, is_transducer: bool) -> PyResult<Self> {
        draft::contents(&lists, is_transducer).map(Self::from)
    }

    fn is_transducer(&self) -> bool {
        self.0.is_transducer()
    }

    /// The numbers of its states, transitions and events.
    fn size(&self) -> (usize, usize, usize) {
        let own = self.get();
        (own.states.len(), own.transitions.len(), own.alphabet.len())
    }

    fn states<'py>(&self, py: Python<'py>) -> PyResult<States<'py>> {
        self.named(py, 0..self.get().states.len())
    }

    fn initial<'py>(&self, py: Python<'py>) -> PyResult<States<'py>> {
        self.named(py, self.get().initial.iter().map(|state| state.index()))
    }

    fn finals<'py>(&self, py: Python<'py>) -> PyResult<States<'py>> {
        self.named(py, self.get().finals.ones())
    }

    fn labels<'py>(&self, py: Python<'py>) -> PyResult<Vec<(&str, States<'py>)>> {
        let members = |states: &StateSet| self.named(py, states.ones());
        self.get().labels.iter().map(|(name, states)| Ok((&**name, members(states)?))).collect()
    }

    fn alphabet(&self) -> Vec<&str> {
        self.events(&self.get().alphabet)
    }

    fn unobservable(&self) -> Vec<&str> {
        self.events(&self.get().unobservable)
    }

    fn uncontrollable(&self) -> Vec<&str> {
        self.events(&self.get().uncontrollable)
    }

    fn transitions<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let (states, list, none) = (self.states(py)?, PyList::empty(py), py.None().into_bound(py));
        let events = self.alphabet().into_iter().map(|name| PyString::new(py, name).into_any());
        let events: Vec<_> = events.collect();
        let event = |it: Symbol| if it == Symbol::EPSILON { &none } else { &events[it.index()] };
        for (arc, output) in self.get().arcs() {
            let (from, to) = (&states[arc.from.index()], &states[arc.to.index()]);
            list.append(match output {
                None => PyTuple::new(py, [from, event(arc.symbol), to])?,
                Some(output) => PyTuple::new(py, [from, event(arc.symbol), event(output), to])?,
            })?;
        }
        Ok(list)
    }

    /// Its transitions for a pickle.
    fn packed(&self) -> Vec<u8> {
        packing::pack(self.get())
    }

    fn svg(&self, py: Python) -> PyResult<String> {
        let this = self.clone();
        worker::run(py, options::defaults(), move |options| {
            Ok(this.picture(draw::Format::Svg, &options.budget())?.text)
        })
    }

    /// Writes the file that the extension of `path` names, and says how that differs from it.
    fn save(&self, py: Python, path: PathBuf) -> PyResult<Vec<String>> {
        let this = self.clone();
        worker::run(py, options::defaults(), move |options| {
            let budget = &options.budget();
            if let Some(format) = ExportFormat::of(&path) {
                let export = this.get().clone().export(format, budget);
                let export = export.map_err(|error| errors::export(error, "exporting"))?;
                write(&path, &export, budget).map(|()| export.notes)
            } else if let Some(format) = draw::Format::of(&path) {
                let draw::Picture { text, shown, total } = this.picture(format, budget)?;
                let note = format!("the picture shows {shown} of {total} states");
                write(&path, text, budget).map(|()| Vec::from_iter((shown < total).then_some(note)))
            } else {
                let endings = ".ifp .fsm .gen .aut .mata .att .svg .tikz .dot";
                Err(PyValueError::new_err(format!("the name must end in one of {endings}")))
            }
        })
    }
}

impl Automaton {
    pub fn contents(&self) -> Arc<Contents> {
        Arc::clone(&self.0)
    }

    fn get(&self) -> &automaton::Automaton {
        &self.0.automata[0]
    }

    /// The names of `states`. One that is a number is given as an `int`, which is how it came.
    fn named<'py>(
        &self,
        py: Python<'py>,
        states: impl Iterator<Item = usize>,
    ) -> PyResult<States<'py>> {
        let object = |name: &str| match name.parse::<i64>() {
            Ok(number) if itoa::Buffer::new().format(number) == name => {
                number.into_bound_py_any(py)
            }
            _ => name.into_bound_py_any(py),
        };
        states.map(|state| object(&self.get().states.get(state))).collect()
    }

    fn events(&self, set: &EventSet) -> Vec<&str> {
        set.iter().map(|event| self.0.events[event.index()].name.as_str()).collect()
    }

    fn picture(&self, format: draw::Format, budget: &Budget) -> PyResult<draw::Picture> {
        let options = draw::Options { format, ..Default::default() };
        self.get().draw(None, &options, budget).map_err(errors::draw)
    }
}

fn write(path: &Path, text: impl Display, budget: &Budget) -> PyResult<()> {
    host::write(path, text, budget).map_err(|error| {
        match error.get_ref().and_then(|inner| inner.downcast_ref::<Exhausted>()) {
            Some(&cause) => errors::exhausted(cause, "writing"),
            None => {
                let text = format!("cannot write {}: {error}", path.display());
                io::Error::new(error.kind(), text).into()
            }
        }
    })
}
