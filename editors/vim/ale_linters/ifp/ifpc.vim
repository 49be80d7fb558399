" ALE reads this file when a buffer of type ifp is opened.

function! s:Root(buffer) abort
  let l:git = ale#path#FindNearestDirectory(a:buffer, '.git')
  return empty(l:git) ? expand('#' . a:buffer . ':p:h') : fnamemodify(l:git, ':h:h')
endfunction

call ale#linter#Define('ifp', {
      \ 'name': 'ifpc',
      \ 'lsp': 'stdio',
      \ 'executable': 'ifpc',
      \ 'command': '%e lsp',
      \ 'project_root': function('s:Root'),
      \ })
