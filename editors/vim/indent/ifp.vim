scriptencoding utf-8

if exists('b:did_indent')
  finish
endif
let b:did_indent = 1

setlocal indentexpr=IfpIndent(v:lnum) indentkeys=0},0),0],!^F,o,O,0=requires,0=otherwise
let b:undo_indent = 'setlocal indentexpr< indentkeys<'

let s:operator = '[-|&=<>/%^⊆∪∩]\|!=\|\<\%(and\|or\|under\|in\|over\|from\|then\|else'
let s:operator .= '\|otherwise\|requires\|declassified\)\>'

" A line without its comment and the contents of its strings.
function! s:Code(number) abort
  let l:code = substitute(getline(a:number), '"\%(\\.\|[^"\\]\)*"', '""', 'g')
  return trim(substitute(l:code, '//.*', '', ''))
endfunction

" The last line of code above a line, or 0.
function! s:Above(number) abort
  let l:number = prevnonblank(a:number - 1)
  while l:number > 0 && s:Code(l:number) ==# ''
    let l:number = prevnonblank(l:number - 1)
  endwhile
  return l:number
endfunction

" Whether a line goes on with the statement above it.
function! s:Continues(number) abort
  return s:Code(a:number) =~# '^\%([*+]\|' . s:operator . '\)'
        \ || s:Code(s:Above(a:number)) =~# '\%([:,]\|' . s:operator . '\)$'
endfunction

" The line with the innermost bracket that is open where a line starts, or 0. The search ends
" early at a statement with balanced brackets that stands beside the line, which is then negated.
function! s:Context(number) abort
  let [l:number, l:depth] = [s:Above(a:number), 0]
  while l:number > 0
    for l:bracket in reverse(split(substitute(s:Code(l:number), '[^][(){}]', '', 'g'), '\zs'))
      let l:depth += l:bracket =~# '[])}]' ? 1 : -1
      if l:depth < 0
        return l:number
      endif
    endfor
    if l:depth == 0 && !s:Continues(l:number)
      return -l:number
    endif
    let l:number = s:Above(l:number)
  endwhile
  return 0
endfunction

function! IfpIndent(number) abort
  let [l:context, l:code] = [s:Context(a:number), s:Code(a:number)]
  let l:level = l:context == 0 ? 0 : indent(abs(l:context)) + (l:context > 0 ? shiftwidth() : 0)
  if l:code =~# '^[])}]'
    return max([0, l:level - shiftwidth()])
  elseif l:context >= 0 || !s:Continues(a:number) || s:InBrackets(-l:context)
    return l:level
  endif
  let l:explains_clause = l:code =~# '^otherwise\>' && s:Code(s:Above(a:number)) =~# '^requires\>'
  return l:level + shiftwidth() * (l:explains_clause ? 2 : 1)
endfunction

" Whether a line is the first inside round or square brackets, or a list, where nothing hangs.
function! s:InBrackets(number) abort
  return s:Code(s:Above(a:number)) =~# '[[(]$\|^\%(alphabet\|enum\)\>.*{$'
endfunction
