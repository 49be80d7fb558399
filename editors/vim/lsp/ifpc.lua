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
  handlers = {
    -- Neovim's own handler loses the new hints if a line is drawn before they have arrived.
    ["workspace/inlayHint/refresh"] = function(_, _, context)
      local client = assert(vim.lsp.get_client_by_id(context.client_id))
      for buffer in pairs(client.attached_buffers) do
        if vim.lsp.inlay_hint.is_enabled({ bufnr = buffer }) then
          vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
        end
      end
      return vim.NIL
    end,
  },
}
