-- Neovim reads this file on `vim.lsp.enable("ifpc")`.
---@type vim.lsp.Config
return {
  cmd = { "ifpc", "lsp" },
  filetypes = { "ifp" },
  root_markers = { ".git" },
  -- Verdicts are inlay hints.
  on_attach = function(_, buffer)
    vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
  end,
}
