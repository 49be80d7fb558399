if exists('b:did_ftplugin')
  finish
endif
let b:did_ftplugin = 1

setlocal comments=:///,:// commentstring=//\ %s formatoptions-=t formatoptions+=croql
setlocal expandtab shiftwidth=2 softtabstop=2 suffixesadd=.ifp

let b:undo_ftplugin = 'setlocal comments< commentstring< formatoptions<'
let b:undo_ftplugin .= ' expandtab< shiftwidth< softtabstop< suffixesadd<'
