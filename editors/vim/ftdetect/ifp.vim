" vint: -ProhibitAutocmdWithNoGroup
autocmd BufRead,BufNewFile *.[iI][fF][pP] setfiletype ifp
