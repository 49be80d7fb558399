//! The elements of a module as a tree, since a loop reads its body many times.

use super::{Module, Read};
use crate::formats::markup::{Markup, Tag};

/// How deep elements may nest. Everything that walks the tree recurses this deep.
const MAX_DEPTH: usize = 200;

/// An element, without what only says how the editor shows it.
pub(super) struct Element<'a> {
    pub tag: Tag<'a>,
    pub children: Vec<Element<'a>>,
}

impl<'a> Element<'a> {
    /// Reads to the end of `root`.
    pub fn read(markup: &mut Markup<'a>, root: Tag<'a>) -> Read<Self> {
        let (input, mut open) = (markup.input, Vec::new());
        let mut current = Self { tag: root, children: Vec::new() };
        loop {
            match markup.element(current.tag)? {
                Some(tag) if tag.is_decoration() => drop(markup.skip(tag)?),
                Some(tag) if open.len() == MAX_DEPTH => {
                    let message = format!("elements are nested more than {MAX_DEPTH} deep here");
                    return Err(input.too_large(tag.name, message));
                }
                Some(tag) => {
                    input.reserve(tag.name, size_of::<Self>())?;
                    open.push(std::mem::replace(&mut current, Self { tag, children: Vec::new() }));
                }
                None => {
                    current.children.shrink_to_fit();
                    let Some(mut parent) = open.pop() else { return Ok(current) };
                    parent.children.push(current);
                    current = parent;
                }
            }
        }
    }

    pub fn name(&self) -> &'a str {
        self.tag.name
    }

    /// Its children that are called `name`.
    pub fn all(&self, name: &'static str) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.name() == name)
    }
}

impl<'a> Module<'a> {
    /// Refuses the first of `elements` that is not one of `wanted`.
    pub(super) fn only(&self, elements: &[Element], wanted: &[&str]) -> Read {
        let stray = elements.iter().find(|element| !wanted.contains(&element.name()));
        stray.map_or(Ok(()), |element| Err(self.markup.unsupported(element.tag)))
    }

    /// The children of `parent`, which must be `N`.
    pub(super) fn operands<const N: usize>(
        &self,
        parent: &'a Element<'a>,
    ) -> Read<&'a [Element<'a>; N]> {
        parent.children[..].try_into().map_err(|_| {
            let (name, found) = (parent.name(), parent.children.len());
            let message = format!("this `<{name}>` holds {found} elements instead of {N}");
            self.input.malformed(name, message)
        })
    }

    /// The expression in the one child of `parent` that is called `name`.
    pub(super) fn wrapped(
        &self,
        parent: &'a Element<'a>,
        name: &'static str,
    ) -> Read<&'a Element<'a>> {
        let mut wrappers = parent.all(name);
        let (Some(wrapper), None) = (wrappers.next(), wrappers.next()) else {
            let message = format!("this `<{}>` needs one `<{name}>`", parent.name());
            return Err(self.input.malformed(parent.name(), message));
        };
        self.operands(wrapper).map(|[expr]| expr)
    }
}
