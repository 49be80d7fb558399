//! Where spaces go, where a line may break, and which of the author's line ends are kept.

use super::pieces::Piece;
use crate::syntax::Token::{self, *};

/// The places at which a line may break, from the most to the least welcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Break {
    Requirement,
    /// Before the `if` and the `then` of a label.
    Guard,
    Generator,
    /// Before the `if` of a generator.
    Condition,
    /// After a comma.
    Item,
    Sentence,
    /// After `=`, `:=`, `+=` or `-=`.
    Definition,
    /// Before `over`, `from` and `declassified`.
    Clause,
    Branch,
    Equivalence,
    Implication,
    Disjunction,
    Conjunction,
    Comparison,
    /// Before `in` and `under`.
    Image,
    Pipeline,
    Product,
    Union,
    Difference,
    Factor,
    Arrow,
    /// Between two operands, inside brackets.
    Concatenation,
    /// After the variables of `forall` or `exists`, which reach past all later operators.
    Quantifier,
}

pub(super) fn closes(token: Token) -> bool {
    matches!(token, RightParen | RightBracket | RightBrace)
}

fn is_postfix(token: Token) -> bool {
    matches!(token, PostfixPlus | PostfixStar | Question | Prime)
}

fn is_atom(token: Token) -> bool {
    matches!(token, Name | String | Integer | Any | Eps | Mark | True | False | Underscore)
}

/// How a piece affects the space and the line break after it.
#[derive(Clone, Copy, Default)]
struct Spacing {
    ends_operand: bool,
    /// A unary minus, the `:` of a transducer, a `.`, a `..` or a bracket.
    hugs_next: bool,
    /// How readily a line breaks after it.
    rank_after: Option<Break>,
    /// Whether the `(` after it is a call.
    is_callable: bool,
}

/// Sets each piece's space and rank, and moves or drops line ends that are at other places.
pub(super) fn annotate(text: &str, pieces: &mut [Piece]) {
    let (mut before, mut in_binders, mut in_variable) = (Spacing::default(), false, false);
    // In a label: the `if`s of data that still lack their `then`, and whether the updates began.
    let (mut conditionals, mut in_updates) = (0, false);
    // The open brackets, each with whether its contents touch it.
    let mut open: Vec<(Token, bool)> = Vec::new();
    for index in 0..pieces.len() {
        let back = |steps| index.checked_sub(steps).map_or(Block, |at: usize| pieces[at].token);
        let (previous, is_label) = (back(1), back(2) == Label);
        let Piece { start, end, after_end, partner, in_body, is_body_keyword, .. } = pieces[index];
        let own_word = is_body_keyword.then(|| &text[start as usize..end as usize]);
        if after_end {
            before = Spacing::default();
        }
        let token = match pieces[index].token {
            LeftBrace if in_body => Block,
            LeftParen if in_body && before.is_callable => Call,
            token => token,
        };
        in_variable = token == Var || in_variable && !after_end;
        in_updates &= token != ArrowTail;
        let following = |at: usize| pieces.get(at + 1).map_or(End, |next| next.token);

        let mut spacing = Spacing {
            ends_operand: match own_word {
                Some(word) => word == "observer",
                None => {
                    is_atom(token)
                        || is_postfix(token)
                        || closes(token) && pieces[partner as usize].token != Block
                        || previous == Dot && matches!(token, Initial | Final)
                }
            },
            is_callable: match own_word {
                Some(word) => matches!(word, "agree" | "both"),
                None => matches!(token, Name | Prime),
            },
            ..Spacing::default()
        };
        let mut hugs_previous = match token {
            Question => before.ends_operand,
            // A table's bracket follows no operand.
            LeftBracket => before.ends_operand || in_body,
            Comma | Colon | Dot | DotDot | Call | ArrowHead | End => true,
            _ => is_postfix(token),
        };
        in_binders |= matches!(own_word, Some("forall" | "exists"));
        match token {
            Dot | DotDot | LeftParen | Call | LeftBracket | ArrowTail => spacing.hugs_next = true,
            LeftBrace | Block => {
                let is_operand =
                    previous == Dot || previous == Colon || following(partner as usize) == Colon;
                spacing.hugs_next = is_operand || partner as usize == index + 1;
            }
            _ if own_word == Some("~") => spacing.hugs_next = true,
            Minus => spacing.hugs_next = !before.ends_operand,
            Colon if in_binders => {
                (spacing.rank_after, in_binders) = (Some(Break::Quantifier), false)
            }
            Colon => {
                let is_kind = following(index).starts_declaration()
                    || matches!(following(index), Secret | Observer);
                spacing.hugs_next = !(in_body || is_label || is_kind || in_variable);
            }
            Comma if !in_binders => spacing.rank_after = Some(Break::Item),
            Equals | Assign | PlusEquals | MinusEquals => {
                spacing.rank_after = Some(Break::Definition)
            }
            _ => {}
        }
        let in_brackets = open.last().is_some_and(|&(bracket, _)| bracket != Block);
        if token.opens() {
            open.push((token, spacing.hugs_next));
        } else if let Some((_, hugs)) = open.pop_if(|_| closes(token)) {
            hugs_previous = hugs;
        }

        let in_label = open.last().is_some_and(|&(bracket, _)| bracket == ArrowTail);
        let rank = match (token, own_word) {
            (If, _) if in_label && !before.ends_operand => {
                conditionals += 1;
                before.rank_after
            }
            (Then, _) if in_label && conditionals > 0 => {
                conditionals -= 1;
                Some(Break::Branch)
            }
            (For | If, _) if in_label && in_updates => Some(Break::Sentence),
            (If | Then, _) if in_label => {
                in_updates = token == Then;
                Some(Break::Guard)
            }
            (Requires, _) => Some(Break::Requirement),
            _ if !before.ends_operand => before.rank_after,
            (_, Some("declassified")) => Some(Break::Clause),
            (In, _) if in_binders || in_body => None,
            (GreaterGreater, _) if in_body => Some(Break::Difference),
            (LeftParen | LeftBrace, _) if in_brackets => Some(Break::Concatenation),
            _ if in_brackets && !in_body && is_atom(token) => Some(Break::Concatenation),
            _ => rank_of_operator(token),
        };
        let piece = &mut pieces[index];
        (piece.token, piece.rank) = (token, rank);
        piece.spaced = index > 0 && !(before.hugs_next || hugs_previous);
        if index > 0 {
            move_line_end(pieces, index, before.rank_after.is_some());
        }
        before = spacing;
    }
    for index in 1..pieces.len() {
        drop_stray_line_end(pieces, index);
    }
}

fn rank_of_operator(token: Token) -> Option<Break> {
    Some(match token {
        Otherwise => Break::Sentence,
        For => Break::Generator,
        Over | From => Break::Clause,
        If => Break::Condition,
        Then | Else => Break::Branch,
        Iff => Break::Equivalence,
        Implies => Break::Implication,
        Or => Break::Disjunction,
        And => Break::Conjunction,
        EqualsEquals | NotEquals | Less | LessEquals | Greater | GreaterEquals => Break::Comparison,
        In | Under => Break::Image,
        GreaterGreater => Break::Pipeline,
        BarBar | BarBarBar => Break::Product,
        Bar | Caret => Break::Union,
        Ampersand | Minus | Plus | LessLess => Break::Difference,
        Star | Slash | Percent => Break::Factor,
        ArrowTail => Break::Arrow,
        _ => return None,
    })
}

/// An operator starts its line, and a comma or an `=` ends it, on whichever side the author broke.
fn move_line_end(pieces: &mut [Piece], index: usize, sign_ends_line: bool) {
    let [sign, next] = &mut pieces[index - 1..=index] else { return };
    let is_infix =
        sign.rank.is_some() && sign.rank == rank_of_operator(sign.token) && sign.token != ArrowTail
            || sign.rank == Some(Break::Guard);
    let (from, to) = match sign_ends_line {
        true => (&mut sign.gap, &mut next.gap),
        false if is_infix => (&mut next.gap, &mut sign.gap),
        false => return,
    };
    if from.breaks && !to.breaks {
        std::mem::swap(from, to);
    }
}

fn drop_stray_line_end(pieces: &mut [Piece], index: usize) {
    let [previous, piece] = [&pieces[index - 1], &pieces[index]];
    let is_empty_pair = piece.partner as usize == index - 1;
    let ends_block = closes(piece.token) && pieces[piece.partner as usize].token == Block;
    let is_welcome = piece.after_end
        || piece.rank.is_some()
        || piece.token == End
        || !is_empty_pair && (previous.token.opens() || ends_block);
    let Piece { gap, rank, .. } = &mut pieces[index];
    gap.breaks &= is_welcome || !gap.comments.is_empty();
    gap.blank &= gap.breaks;
    gap.breaks |= *rank == Some(Break::Requirement);
}
