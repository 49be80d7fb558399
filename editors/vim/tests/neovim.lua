-- Opens an example in Neovim with this plug-in and the `ifpc` on the PATH. Run by editors/check.

vim.cmd("filetype plugin indent on | syntax enable")
vim.lsp.enable("ifpc")

---@param what string
---@param condition fun(): boolean
local function eventually(what, condition)
  assert(vim.wait(30000, condition, 10), "no " .. what)
end

--- Moves to the first match of `pattern`.
---@param pattern string
local function find(pattern)
  vim.fn.cursor(1, 1)
  assert(vim.fn.search(pattern, "c") > 0, "no " .. pattern)
end

---@param severity integer
---@return vim.Diagnostic?
local function diagnostic(severity)
  return vim.diagnostic.get(0, { severity = severity })[1]
end

vim.cmd.edit("examples/leak.ifp")
assert(vim.bo.filetype == "ifp")
find("^automaton")
assert(vim.inspect_pos().syntax[1].hl_group == "ifpKind")

eventually("verdict", function()
  -- A hint becomes a mark only when its line is drawn.
  vim.api.nvim_win_set_cursor(0, { vim.fn.line("$"), 0 })
  vim.cmd("redraw!")
  local marks = vim.api.nvim_buf_get_extmarks(0, -1, 0, -1, { details = true, type = "virt_text" })
  return vim.inspect(marks):find("✓ holds", 1, true) ~= nil
end)
find([[-\[\zsguess]])
eventually("semantic token", function()
  local token = (vim.lsp.semantic_tokens.get_at_pos() or {})[1]
  return token ~= nil and token.type == "event"
end)

vim.lsp.buf.definition()
eventually("definition", function()
  return vim.startswith(vim.api.nvim_get_current_line(), "alphabet Seen")
end)
assert(vim.fn.expand("<cword>") == "guess")

local typo = 'language φ = "🔑" | guesss'
vim.api.nvim_buf_set_lines(0, -1, -1, true, { 'alphabet More { "🔑" }', typo })
eventually("diagnostic", function()
  return diagnostic(vim.diagnostic.severity.ERROR) ~= nil
end)
local found = assert(diagnostic(vim.diagnostic.severity.ERROR))
assert(typo:sub(found.col + 1, found.end_col) == "guesss", vim.inspect(found))

find("guesss")
vim.lsp.buf.code_action({ apply = true })
eventually("quick fix", function()
  return diagnostic(vim.diagnostic.severity.ERROR) == nil
end)

find("project(")
vim.bo.modified = false
vim.lsp.buf.definition()
eventually("definition in the library", function()
  return vim.startswith(vim.api.nvim_get_current_line(), "transducer project(")
end)
assert(vim.bo.readonly or vim.uv.getuid() == 0)

-- Lets the server remove its copies of the library.
eventually("server for the copy", function()
  return #vim.lsp.get_clients({ bufnr = 0 }) > 0
end)
for _, client in ipairs(vim.lsp.get_clients()) do
  client:stop()
end
eventually("exit", function()
  return #vim.lsp.get_clients() == 0
end)
