import test from 'ava';
import { isOnlyPrinted } from '../../src/environments/plain-use.ts';

const job = (body: string, top = '') => `variable "x" {}\n${top}\njob "web" {\nenv {\n${body}\n}\n}\n`;

const PRINTED: Record<string, string> = {
  'as a value': job('a = var.x'),
  'in a string': job('a = "${var.y}:${var.x}"'),
  'in a heredoc': job('a = <<E\n${var.x}\nE'),
  'in a list and a table': job('a = [\n{ b = var.x.web },\nvar.x["api"],\n]'),
  'through locals': job('a = local.c', 'locals {\nb = "${var.x}"\nc = local.b\n}'),
  'beside a condition on another': job('a = var.x\nb = var.xy ? 1 : 2'),
  'and validated': 'variable "x" {\nvalidation {\ncondition = length(var.x) > 0\n}\n}',
  'by a template': job('[[ if .y ]]\na = "[[ .x ]]"\nb = [[- .x.count -]]\n[[ end ]]'),
  'by a pack': job('a = [[ var "x" . | quote ]]'),
};

const DECIDING: Record<string, string> = {
  'a condition': job('a = var.x ? var.y : 1'),
  'a function': job('a = coalesce(\nvar.x,\nvar.y)'),
  'an index': job('a = var.y[var.x]'),
  'an index made of text': job('a = var.y["k${var.x}"]'),
  'an operator of logic': job('a = var.x && var.y'),
  'a key': job('a = {\nV = var.y\n"${var.x}" = 1\n}'),
  'a directive': job('a = "%{ if var.x }${var.y}%{ endif }"'),
  'a loop': job('a = [for one in var.x : var.y]'),
  'a dynamic block': job('dynamic "group" {\nfor_each = var.x\n}'),
  'a namespace': 'job "web" {\nnamespace = var.x\n}',
  'a count': 'job "web" {\ngroup "app" {\ncount = var.x\n}\n}',
  "another variable's default": 'variable "y" {\ndefault = "[[ .x ]]"\n}',
  'a label': job('group "${var.x}" {\n}'),
  'a condition on a local': job('a = local.c ? 1 : 2', 'locals {\nc = local.b\nb = var.x\n}'),
  'a lookup among all variables': job('a = lookup(var, "x", 1)'),
  "a template's condition": job('[[ if .x ]]\na = [[ .y ]]\n[[ end ]]'),
  "a template's default": job('a = [[ .x | default .y ]]'),
  "a template's own variable": job('[[ $z := .x ]]\na = 1'),
  'a condition that a template fills in': job('a = [[ .x ]] ? 1 : 2'),
  'text that is no attribute': '[[ define "h" ]][[ .x ]][[ end ]]',
  'a template that never names it': 'job "web" {\na = [[ toJson . ]]\n}',
};

for (const [how, text] of Object.entries(PRINTED))
  test(`a variable is only printed ${how}`, (t) => void t.true(isOnlyPrinted('x', [text, 'another text'])));

for (const [what, text] of Object.entries(DECIDING))
  test(`a variable may decide what runs through ${what}`, (t) => void t.false(isOnlyPrinted('x', [text])));
