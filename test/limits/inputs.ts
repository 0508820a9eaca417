// The costliest inputs that we know of, at each limit and past it. `npm run bench:inputs` measures them all.
// The tests check the answer to those that are cheap.
import type { Files } from '../support/index.ts';

export interface Input {
  files(): Files;
  /** What is deployed before the checkout changes to `files`. */
  deployed?(): Files;
  /** Default: `render`. */
  command?: 'plan';
  /** What `drover render` says of it. Without this, it must render. */
  refusal?: RegExp;
  /** It may be rendered or refused. */
  either?: true;
  /** It takes so little time that the tests try it too. */
  cheap?: true;
}

const MIB = 2 ** 20;
const times = (count: number, make: (index: number) => string, gap = '') =>
  Array.from({ length: count }, (_, index) => make(index)).join(gap);
const fill = (piece: string, size = 4 * MIB - 200) => piece.repeat(Math.floor(size / Buffer.byteLength(piece)));
const manyFiles = (count: number, name: (index: number) => string, text: (index: number) => string = () => ''): Files =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [name(index), text(index)]));

const job = (value = '"x"', head = '', id = 'j') => `${head}\njob "${id}" {\n  meta {\n    value = ${value}\n  }\n}\n`;
const hcl = (value: string, head = '', more: Files = {}): Files => ({ 'j.nomad': job(value, head), ...more });
const template = (actions: string): Files => hcl('"[[ .x ]]"', actions);
const toml = (text: string, more: Files = {}): Files => hcl('"x"', '', { 'drover.toml': text, ...more });
const varFile = (name: string, text: string, value = 'md5(jsonencode(var.a))'): Files => ({
  ...hcl(value, 'variable "a" { default = null }'),
  'drover.toml': `[defaults]\nvar_files = ["${name}"]`,
  [name]: text,
});
const list = (count: number, make: (index: number) => string) => `[${times(count, (n) => `"${make(n)}"`, ',')}]`;
/** Names of a and b, each different. */
const binaryName = (index: number) =>
  ((index * 2654435761) % 2 ** 32)
    .toString(2)
    .padStart(32, '0')
    .replace(/./g, (bit) => 'ab'[bit]);
const doubling = (first: string, lines: number) =>
  `k0: &k0 ${first}\n${times(lines, (n) => `k${n + 1}: &k${n + 1} [*k${n}, *k${n}]\n`)}`;
const SPIN = '[[ range 999 ]][[ range 199 ]][[ $_ := add 1 (add 1 (add 1 1)) ]][[ end ]][[ end ]]';

const GLOBS: Record<string, Input> = {
  'forty choices that never match': {
    files: () => toml(`exclude = ["${'{a,a}'.repeat(40)}{b,c}"]`, { [`${'a'.repeat(40)}x`]: '' }),
    cheap: true,
  },
  'forty choices in a fileset': {
    files: () => hcl(`length(fileset(".", "${'{a,a}'.repeat(40)}{b,c}"))`, '', { [`${'a'.repeat(40)}x`]: '' }),
    cheap: true,
  },
  'stars from end to end': {
    files: () => toml(`exclude = ["${'*a'.repeat(249)}b"]`, { ['a'.repeat(250)]: '' }),
    cheap: true,
  },
  'a new state for every character': {
    files: () =>
      toml(`exclude = ${list(50, (n) => `*a${'?'.repeat(20 + (n % 9))}${n}`)}`, manyFiles(20_000, binaryName)),
    refusal: /matching its globs against the files takes more work than the limit/,
  },
  '2 MiB of globs': {
    files: () => toml(`exclude = ${list(4000, (n) => `*${n}${'{a,?}'.repeat(98)}`)}`),
    refusal: /more work than the limit/,
  },
  'every glob matches every file': {
    files: () =>
      toml(
        `exclude = ${list(10_000, () => '*.x')}`,
        manyFiles(1000, (n) => `${n}.x`),
      ),
    refusal: /more work than the limit/,
  },
  '10,000 entries with a glob each': {
    files: () =>
      toml(
        times(10_000, (n) => `[[jobs]]\npath = "apps/${n}/*.md"\n`),
        manyFiles(10_000, (n) => `apps/${n}/a.md`),
      ),
  },
  'costly filesets': {
    files: () =>
      hcl(
        `length([${times(2500, (n) => `fileset(".", "*a${'?'.repeat(8)}${n}")`, ',')}])`,
        '',
        manyFiles(5000, binaryName),
      ),
    refusal: /more work than the limit/,
  },
  'the same fileset 2,500 times': {
    files: () =>
      hcl(
        `length([${times(2500, () => 'fileset(".", "*.x")', ',')}])`,
        '',
        manyFiles(2500, (n) => `${n}.x`),
      ),
    refusal: /more work than the limit/,
  },
  'too many globs in windows': {
    files: () =>
      toml(
        `[[windows]]\nname = "w"\nkind = "freeze"\ncron = "0 0 * * *"\nduration = "1h"\njobs = ${list(1000, (n) => `*${n}-*`)}`,
      ),
    refusal: /globs of all windows past the limit of 4000 characters/,
    cheap: true,
  },
};

const YAML: Record<string, Input> = {
  'aliases that double an empty list': {
    files: () => varFile('v.yaml', doubling('[]', 40)),
    refusal: /v\.yaml:\d+:\d+: its aliases expand past the limit/,
    cheap: true,
  },
  '9,000 aliases of a long string': {
    files: () => varFile('v.yaml', `s: &s ${'x'.repeat(40_000)}\na: [${times(9000, () => '*s', ', ')}]`),
    refusal: /v\.yaml:2:\d+: its aliases expand past the limit/,
    cheap: true,
  },
  'merges that double': {
    files: () =>
      varFile('v.yaml', `k0: &k0 {a: 1}\n${times(40, (n) => `k${n + 1}: &k${n + 1} {<<: [*k${n}, *k${n}]}\n`)}`),
    refusal: /its aliases expand past the limit/,
    cheap: true,
  },
  'keys inside keys': {
    files: () => varFile('v.yaml', `a: ${'{? '.repeat(150)}"x"${'}'.repeat(150)}`),
    refusal: /past the limit/,
    cheap: true,
  },
  'aliases that nest': {
    files: () => varFile('v.yaml', `k0: &k0 []\n${times(300, (n) => `k${n + 1}: &k${n + 1} [*k${n}]\n`)}`),
    refusal: /nested deeper than the limit of 200 levels/,
    cheap: true,
  },
  'aliases at the limit': {
    files: () => varFile('v.yaml', `s: &s ${'x'.repeat(80)}\na: [${times(19_000, () => '*s', ',')}]`),
  },
  'items at the limit': { files: () => varFile('v.yaml', `a: [${times(19_000, () => '1', ', ')}]`) },
  'maps at the limit': { files: () => varFile('v.yaml', `a:\n${times(7900, (n) => `  k${n}: 1\n`)}`) },
  '4 MiB of items': { files: () => varFile('v.yaml', `a: [${fill('1,')}]`), refusal: /limit of 40,000 tokens/ },
  'a mistake in every token': {
    files: () => varFile('v.yaml', `a: [${','.repeat(39_000)}]`),
    refusal: /not valid YAML/,
  },
  'a string of bad escapes': {
    files: () => varFile('v.yaml', `a: "${'\\q'.repeat(68_000)}"`),
    refusal: /not valid YAML/,
  },
  'a long quoted string': { files: () => varFile('v.yaml', `a: "${fill('x', 1.2e6)}"`) },
  'a long block': { files: () => varFile('v.yaml', `a: |\n${fill(`  ${'x'.repeat(110)}\n`, 4e6)}`) },
  'a long number': { files: () => varFile('v.yaml', `b: ${fill('1', 4e6)}x`) },
  '4 MiB of empty lines in a block': { files: () => varFile('v.yaml', `a: |\n${fill('\n')}  x`), refusal: /tokens/ },
  'a hundred files at the limit': {
    files: () =>
      toml(
        `[defaults]\nvar_files = ${list(100, (n) => `${n}.yaml`)}`,
        manyFiles(
          100,
          (n) => `${n}.yaml`,
          () => `a: [${'1,'.repeat(19_000)}]`,
        ),
      ),
    refusal: /its variable files together pass the limit/,
  },
};

const HCL: Record<string, Input> = {
  'a 15 MB text that starts as a job': {
    files: () => ({ 'a.txt': `job "" {\n${fill('a\n', 15e6)}` }),
    refusal: /a\.txt: the file is larger than the limit of 4 MiB/,
    cheap: true,
  },
  'a 15 MB text that only says job': {
    files: () => hcl('1', '', { 'a.txt': `job ""${fill('[] ', 15e6)}` }),
    cheap: true,
  },
  'a 15 MB text in Latin-1': { files: () => hcl('1', '', { 'a.txt': Buffer.from(`${fill('\n', 15e6)}é`, 'latin1') }) },
  '4 MiB of line ends': { files: () => hcl('1', fill('\n')), refusal: /limit of 200,000 tokens/, cheap: true },
  'tokens at the limit': { files: () => hcl(`length([${'1,'.repeat(99_000)}])`) },
  'one long name': { files: () => hcl(fill('é')) },
  'a long heredoc': { files: () => hcl(`<<-E\n${fill(` ${'é'.repeat(4000)}\n`)}E`) },
  'a heredoc of empty lines as a value': { files: () => varFile('v.hcl', `b = <<-E\n${fill(' x\n')}E\n`) },
  'a string of escapes': { files: () => hcl(`"${fill('\\n')}"`) },
  'variables on one line': {
    files: () =>
      varFile(
        'v.tf',
        times(5000, (n) => `variable "v${n}" { default = "${'x'.repeat(790)}" } `),
      ),
  },
  'one variable declared again and again': {
    files: () => ({
      ...varFile('v.json', `{"a": "${fill('x', MIB)}"}`),
      'j.nomad': job('1', 'variable "a" {}\n'.repeat(30_000)),
    }),
    refusal: /the values of its variables pass the limit/,
    cheap: true,
  },
  'unused names that are all near a default': {
    files: () => ({
      ...varFile('v.json', `{${times(5000, (n) => `"${binaryName(n)}x": 1`, ',')}}`),
      'j.nomad': job('1', `variables {\n${times(10_000, (n) => `${binaryName(n + 10_000)}yz = 1\n`)}}`),
    }),
  },
  '2,500 included files': {
    files: () =>
      hcl(
        `length([${times(2500, (n) => `file("${n}.x")`, ',')}])`,
        '',
        manyFiles(
          2500,
          (n) => `${n}.x`,
          () => 'x'.repeat(1000),
        ),
      ),
  },
  'included files at the limit': {
    files: () => hcl('"${file("a")}${file("b")}"', '', { a: fill('€'), b: fill('x') }),
  },
  'an included file of control characters': {
    files: () => hcl('file("a")', '', { a: fill('\0') }),
    refusal: /as text it passes the limit of 8 MiB/,
  },
  'an included file of line ends': { files: () => hcl('md5(file("a"))', '', { a: fill('\n', 4e6) }) },
  'looking for large files': {
    files: () =>
      hcl(
        `length([${times(8, (n) => `fileexists("${n}.iso")`, ',')}])`,
        '',
        manyFiles(
          8,
          (n) => `${n}.iso`,
          () => fill('x', 15e6),
        ),
      ),
    refusal: /reads or looks for pass the limit of 64 MiB/,
  },
  'looking down 2,500 long paths': {
    files: () => hcl(`length([${times(2500, (n) => `fileexists("${n}${'/abcdefghijklmno'.repeat(49)}")`, ',')}])`),
    refusal: /paths together pass the limit of 40,000 names/,
  },
  'a path of a million names': {
    files: () => hcl(`file("${'a/'.repeat(1e6)}")`),
    refusal: /this path is longer than the limit/,
    cheap: true,
  },
  'a random path in a large job': {
    files: () => hcl('fileexists(uuidv4())', `#${fill('x')}`),
    refusal: /computed paths are not settled/,
  },
  'guarded calls among many locals': {
    files: () => hcl('1', `locals {\n${times(2500, (n) => `l${n} = try(file(uuidv4()), "")\n`)}}`),
    refusal: /computed paths are not settled/,
  },
};

const JSON_INPUTS: Record<string, Input> = {
  'a 15 MB document that says job': { files: () => hcl('1', '', { 'a.json': `{"job": [${fill('[],', 15e6)}1]}` }) },
  'a job at the limit': {
    files: () => ({ 'j.json': `{"ID": "j", "TaskGroups": [${times(66_000, (n) => `{"Name": "g${n}"}`, ',')}]}` }),
  },
  'a job past the limit': {
    files: () => ({ 'j.json': `{"ID": "j", "TaskGroups": [${fill('{},')}{}]}` }),
    refusal: /limit of 200,000 keys and values/,
    cheap: true,
  },
  'a long string deep down': {
    files: () => ({
      'j.json': `{"ID": "j", "TaskGroups": [], "x": ${'[1,'.repeat(190)}"${fill('x', 4e6)}"${']'.repeat(190)}}`,
    }),
  },
  'a string of escapes as a value': { files: () => varFile('v.json', `{"a": "${fill('\\n', 4e6)}"}`) },
  'too many variables': {
    files: () => varFile('v.json', `{${times(5001, (n) => `"v${n}": 1`, ',')}}`),
    refusal: /limit of 5,000 variables/,
    cheap: true,
  },
};

const TOML: Record<string, Input> = {
  'variables at the limit': {
    files: () => toml(`[defaults.vars]\n${times(5000, (n) => `v${n} = [1,2,3,4,5,6,7,8,9,0,1,2,3]\n`)}`),
  },
  'a mistake in every item': {
    files: () => toml(`[defaults]\nregions = [${'1,'.repeat(79_000)}]`),
    refusal: /regions\[1\] must be text/,
  },
  'a million items': {
    files: () => toml(`exclude = [${'1,'.repeat(1e6)}]`),
    refusal: /limit of 80,000 keys and values/,
  },
  'a key of a million parts': {
    files: () => toml(`${'a.'.repeat(1e6)}a = 1`),
    refusal: /limit of 80,000 keys and values/,
  },
  'a million brackets': { files: () => toml(`a = ${'['.repeat(2e6)}`), refusal: /limit of 80,000 keys and values/ },
  'a long number': { files: () => toml(`a = ${'7'.repeat(2e6)}`), refusal: /limit of 1000 digits/, cheap: true },
  'a mistake after a long string': {
    files: () => toml(`name = """${fill('\\t', 2e6)}"""\nnope = 1`),
    refusal: /drover\.toml:2: unknown key/,
  },
  'many keys under a long name': {
    files: () => toml(`[${'a'.repeat(1e6)}]\n${times(39_000, (n) => `k${n}=1\n`)}`),
    refusal: /drover\.toml:1: unknown key/,
  },
  '10,000 entries for one file': {
    files: () => toml(times(10_000, (n) => `[[jobs]]\npath = "j.nomad"\nvars.v${n} = 1\n`)),
    refusal: /more than the limit of 1000000 settings/,
  },
  '100 windows that open seldom': {
    files: () =>
      toml(
        times(
          100,
          (n) =>
            `[[windows]]\nname = "${n}"\nkind = "freeze"\ncron = "0 0 29 2 MON#5"\nduration = "1h"\ntimezone = "Europe/Berlin"\n`,
        ),
      ),
  },
};

const TEMPLATES: Record<string, Input> = {
  'steps to the limit': { files: () => template(SPIN), refusal: /the work that this template takes is past the limit/ },
  'tokens at the limit': { files: () => template('[[ $a := 1 ]]'.repeat(39_000)) },
  'tokens past the limit': { files: () => template('[[.]]'.repeat(390_000)), refusal: /number of tokens/, cheap: true },
  'brackets that are no actions': { files: () => hcl('1', '', { 'a.txt': `job ${fill('[[a]]')}` }) },
  'a literal of escapes': { files: () => template(`[[ $a := "${fill('\\n', 1.9e6)}" ]]`) },
  'strings that are all kept': {
    files: () =>
      template('[[ $l := list ]][[ range 99 ]][[ $l = append $l (repeat 4000000 "€" | trimPrefix "€") ]][[ end ]]'),
    refusal: /work/,
  },
  'lists that are all kept': {
    files: () => template('[[ $l := list ]][[ range 999 ]][[ $l = append $l (until 100000) ]][[ end ]]'),
    refusal: /work/,
  },
  'maps that are all kept': {
    files: () =>
      template(
        '[[ $l := list ]][[ $j := print "[" (repeat 99999 "{},") "{}]" ]][[ range 999 ]][[ $l = append $l (fromJson $j) ]][[ end ]]',
      ),
    refusal: /work/,
  },
  'output at the limit': { files: () => hcl('"[[ repeat 4790000 "€" ]]"') },
  'output of line ends': { files: () => template('[[ repeat 4790000 "\\n" ]]'), refusal: /limit of 200,000 tokens/ },
  'output of directives': {
    files: () => hcl('"[[ repeat 2400000 "%{" ]]"'),
    refusal: /uses of \$\{ and %\{/,
    cheap: true,
  },
  'long interpolations at the limit': {
    files: () => template('#[[ repeat 19000 (print "${" (repeat 120 "a.") "#}") ]]'),
  },
  'a search that starts again at every match': {
    files: () => template('[[ regexFindAll "a*b|a" (repeat 90000 "a") -1 ]]'),
    refusal: /time in regular expressions/,
  },
  'a search for a long text': {
    files: () => template('[[ $a := repeat 500000 "a" ]][[ contains (print $a "b" $a) (repeat 4000000 "a") ]]'),
    refusal: /work/,
    cheap: true,
  },
  'one tiny float printed again and again': {
    files: () => template('[[ range 999 ]][[ $_ := printf (repeat 9999 "%[1]e") 5e-324 ]][[ end ]]'),
    refusal: /work/,
  },
  'a long chain of quotients': {
    files: () => template(`[[ range 199999 ]][[ $_ := divf 1 ${'5e-324 '.repeat(99)}]][[ end ]]`),
    refusal: /work/,
  },
  'a zone that does not exist': {
    files: () => template('[[ range 199999 ]][[ $_ := dateInZone "MST" 0 "No/Where" ]][[ end ]]'),
    refusal: /work/,
  },
  'patterns that are all kept': {
    files: () => template('[[ range 9999 ]][[ $_ := regexMatch (print (repeat 150 "\\\\pL") .) "a" ]][[ end ]]'),
    // Time counts as work here, so the machine's speed decides which limit comes first.
    refusal: /work|time in regular|may render/,
  },
  'a variable looked up through deep blocks': {
    files: () =>
      template(
        `${'[[ if 1 ]]'.repeat(97)}[[ range 199999 ]][[ $_ := and $ $ $ $ $ $ $ $ ]][[ end ]]${'[[ end ]]'.repeat(97)}`,
      ),
    refusal: /work/,
  },
};

const manyJobs = (count: number, head: string) =>
  manyFiles(
    count,
    (n) => `${n}.nomad`,
    (n) => job('1', head, `j${n}`),
  );

const COUNTS: Record<string, Input> = {
  '199,000 files outside Git': {
    files: () =>
      toml(
        'exclude = ["**/*.x", "**/test/**"]',
        manyFiles(199_000, (n) => `${n % 200}/${n}.x`),
      ),
  },
  '200 templates that work to the limit': {
    files: () =>
      manyFiles(
        200,
        (n) => `${n}.nomad`,
        (n) => job('1', SPIN, `j${n}`),
      ),
    refusal: /this pass are past the limit/,
  },
  '1,000 small templates that work a tenth of the limit': {
    files: () => manyJobs(1000, '[[ range 2500 ]][[ $_ := add 1 (add 1 (add 1 1)) ]][[ end ]]'),
    refusal: /this pass are past the limit/,
  },
  '100 KB of templates that work all that is not counted, and then the allowance': {
    files: () => manyJobs(25, `# ${'x'.repeat(3900)}\n[[ range 3600 ]][[ $_ := add 1 (add 1 (add 1 1)) ]][[ end ]]`),
    refusal: /this pass are past the limit/,
  },
  '1,000 small templates that share large variables': {
    files: () => ({
      ...manyJobs(1000, '[[ range 3000 ]][[ $_ := add 1 (add 1 (add 1 1)) ]][[ end ]]'),
      'drover.toml': '[defaults]\nvar_files = ["v.json"]',
      'v.json': `{"a":[${times(19_000, () => '{}', ',')}]}`,
    }),
    refusal: /this pass are past the limit/,
  },
  '1,000 plain templates that share a large value in drover.toml': {
    files: () => ({
      ...manyJobs(1000, '[[ $_ := .a ]]'),
      'drover.toml': `[defaults.vars]\na = [${'{a=1},'.repeat(18_000)}]`,
    }),
    refusal: /this pass are past the limit/,
  },
  '500 jobs with 9,000 required variables': {
    files: () => ({ ...manyJobs(500, ''), 'drover.toml': `[defaults]\nrequired_vars = ${list(9000, (n) => `v${n}`)}` }),
    refusal: /this pass are past the limit/,
  },
  '1,000 small jobs that share an included file': {
    files: () => ({ ...manyJobs(1000, 'locals { a = file("a") }'), a: fill('a\n', 250_000) }),
    refusal: /this pass are past the limit/,
  },
  '200 templates with one costly call': {
    files: () => manyJobs(200, '[[ $_ := camelcase (repeat 290000 "a_") ]]'),
    refusal: /this pass are past the limit/,
  },
  '200 templates with many costly calls': {
    files: () => manyJobs(200, '[[ range 999 ]][[ $_ := printf (repeat 9999 "%[1]e") 5e-324 ]][[ end ]]'),
    refusal: /this pass are past the limit/,
  },
  '200 templates with the slowest function': {
    files: () => manyJobs(200, '[[ $a := repeat 2000 "É€" ]][[ range 199999 ]][[ $_ := toUpper $a ]][[ end ]]'),
    refusal: /this pass are past the limit/,
  },
  '200 templates with a slow search': {
    files: () => manyJobs(200, '[[ $_ := regexFindAll "a*b|a" (repeat 9000 "a") -1 ]]'),
    refusal: /this pass are past the limit/,
  },
  '200 templates with tokens at the limit': {
    files: () => manyJobs(200, '[[ $a := 1 ]]'.repeat(39_000)),
    refusal: /this pass are past the limit/,
  },
  '200 jobs with tokens at the limit': {
    files: () => manyJobs(200, `locals { a = [${'1,'.repeat(99_000)}] }`),
    refusal: /this pass are past the limit/,
  },
  '11 texts that look like jobs': {
    files: () =>
      hcl(
        '1',
        '',
        manyFiles(
          11,
          (n) => `${n}.txt`,
          () => `group "g" {}\n#${'x'.repeat(70_000)}`,
        ),
      ),
    refusal: /^invalid: \d+\.txt: it may hold a job/,
    cheap: true,
  },
  '40 JSON jobs at the limit': {
    files: () =>
      manyFiles(
        40,
        (n) => `${n}.json`,
        (n) => `{"ID": "j${n}", "TaskGroups": [${times(66_000, (g) => `{"Name": "g${g}"}`, ',')}]}`,
      ),
    refusal: /this pass are past the limit/,
  },
  '200 texts that look like jobs': {
    files: () =>
      hcl(
        '1',
        '',
        manyFiles(
          200,
          (n) => `${n}.txt`,
          () => `a = [${'1,'.repeat(99_000)}]\ngroup "g" {}\n`,
        ),
      ),
    refusal: /\.txt: it may hold a job, but this pass has reached the limit of 10 large files/,
  },
  '40 texts of 4 MiB of brackets': {
    files: () =>
      hcl(
        '1',
        '',
        manyFiles(
          40,
          (n) => `${n}.txt`,
          () => `job ${fill('[[a]]')}`,
        ),
      ),
    refusal: /it may hold a job/,
  },
  '200 templates with the longest output': {
    files: () =>
      manyFiles(
        200,
        (n) => `${n}.nomad`,
        (n) => job('"[[ repeat 4790000 "x" ]]"', '', `j${n}`),
      ),
    refusal: /this pass are past the limit/,
  },
  '40 job files of 4 MiB': {
    files: () =>
      manyFiles(
        40,
        (n) => `${n}.nomad`,
        (n) => job(`"${fill('x')}"`, '', `j${n}`),
      ),
    refusal: /this pass are past the limit/,
  },
  '40 texts of 15 MB': {
    files: () =>
      hcl(
        '1',
        '',
        manyFiles(
          40,
          (n) => `${n}.txt`,
          () => `job ""${fill('[] ', 15e6)}`,
        ),
      ),
  },
  '100 jobs, each with YAML at the limit': {
    files: () => ({
      ...manyFiles(
        100,
        (n) => `${n}.nomad`,
        (n) => job('1', '', `j${n}`),
      ),
      ...manyFiles(
        100,
        (n) => `${n}.yaml`,
        () => doubling('[]', 13),
      ),
      'drover.toml': times(100, (n) => `[[jobs]]\npath = "${n}.nomad"\nvar_files = ["${n}.yaml"]\n`),
    }),
    refusal: /this pass are past the limit/,
  },
};

const packed = (files: Files, entries = 1): Files => ({
  'drover.toml': '[[jobs]]\npack = "p"\n'.repeat(entries),
  'p/metadata.hcl': 'pack { name = "p" }',
  'p/variables.hcl': '',
  'p/templates/j.nomad.tpl': job(),
  ...files,
});
const namedEntries = (count: number, head: string) =>
  packed({
    'drover.toml': times(count, (n) => `[[jobs]]\npack = "p"\nvars = { id = "j${n}" }\n`),
    'p/variables.hcl': 'variable "id" {}',
    'p/templates/j.nomad.tpl': job('1', head, '[[ var "id" . ]]'),
  });
const blanks = (count: number) => manyFiles(count, (n) => `p/templates/${n}.nomad.tpl`);
const aliases = (count: number) =>
  `pack { name = "p" }\n${times(count, (n) => `dependency "d" { alias = "d${n}" }\n`)}`;
const dependency = { 'p/deps/d/metadata.hcl': 'pack { name = "d" }', 'p/deps/d/variables.hcl': '' };

const PACKS: Record<string, Input> = {
  'optional attributes that multiply': {
    files: () =>
      packed({
        'p/variables.hcl': `variable "a" {\ntype = list(object({ a = optional(any, ${list(9000, String)}) }))\ndefault = [${'{},'.repeat(9000)}]\n}`,
      }),
    refusal: /the values of the pack's variables pass the limit/,
    cheap: true,
  },
  '100 dependencies': { files: () => packed({ ...dependency, 'p/metadata.hcl': aliases(100) }) },
  '101 dependencies': {
    files: () => packed({ ...dependency, 'p/metadata.hcl': aliases(101) }),
    refusal: /limit of 100 dependencies/,
  },
  '5,000 variables': {
    files: () => packed({ 'p/variables.hcl': times(5000, (n) => `variable "v${n}" { default = 1 }\n`) }),
  },
  '5,001 variables': {
    files: () => packed({ 'p/variables.hcl': times(5001, (n) => `variable "v${n}" { default = 1 }\n`) }),
    refusal: /limit of 5,000 variables/,
  },
  '2,500 helpers': { files: () => packed(manyFiles(2499, (n) => `p/templates/_${n}.tpl`)) },
  '2,501 templates': { files: () => packed(blanks(2500)), refusal: /limit of 2,500 files/ },
  '1,000 templates, each with 1,000 helpers': {
    files: () => packed({ ...blanks(999), ...manyFiles(1000, (n) => `p/templates/_${n}.tpl`) }),
    refusal: /this pass are past the limit/,
  },
  '20 entries of 100 templates': {
    files: () => packed({ ...blanks(99), 'p/templates/j.nomad.tpl': '', 'j.nomad': job() }, 20),
    refusal: /this pass are past the limit/,
  },
  '2,000 entries of a plain job': { files: () => namedEntries(2000, ''), refusal: /this pass are past the limit/ },
  '2,000 entries of a job that works to the limit': {
    files: () => namedEntries(2000, SPIN),
    refusal: /this pass are past the limit/,
  },
  '2,000 entries of a job with the slowest function': {
    files: () => namedEntries(2000, '[[ $a := repeat 2000 "É€" ]][[ range 99 ]][[ $_ := toUpper $a ]][[ end ]]'),
    refusal: /this pass are past the limit/,
  },
  '2,000 entries with a variable over its limit': {
    files: () => ({
      ...namedEntries(2000, ''),
      'p/variables.hcl': `variable "id" {}\nvariable "a" {\ntype = list(object({ ${times(500, (n) => `k${n} = optional(number, 1)`, ',')} }))\ndefault = [${'{},'.repeat(500)}]\n}`,
    }),
    refusal: /this pass are past the limit/,
  },
  '2,000 entries that share a large value': {
    files: () => {
      const files = namedEntries(2000, '');
      return { ...files, 'drover.toml': `[defaults.vars]\na = [${'{a=1},'.repeat(18_000)}]\n${files['drover.toml']}` };
    },
    refusal: /limit of 1000000 settings/,
  },
  '2,000 entries of a job with a long text': {
    files: () => namedEntries(2000, `locals { a = "${'a'.repeat(60_000)}" }`),
    refusal: /this pass are past the limit/,
  },
  '21 entries of 100 templates': {
    files: () => packed(blanks(99), 21),
    refusal: /limit of 2,000 job templates/,
    cheap: true,
  },
  '200 entries of 5,000 variables': {
    files: () => packed({ 'p/variables.hcl': times(5000, (n) => `variable "v${n}" { default = 1 }\n`) }, 200),
    refusal: /this pass are past the limit/,
  },
  '10,000 entries of 100 templates': {
    files: () => packed(blanks(99), 10_000),
    refusal: /limit of 2,000 job templates/,
  },
};

/** A job that Nomad accepts, and of which it starts nothing. */
const dormant = (id: string, head: string) =>
  `${head}\njob "${id}" {\ngroup "g" {\ncount = 0\ntask "t" {\ndriver = "docker"\nconfig { image = "a" }\n}\n}\n}\n`;
const loop = (rounds: string) => `[[ range ${rounds} ]][[ $_ := add 1 (add 1 (add 1 1)) ]][[ end ]]`;
const deployedPack = (name: string, head: string): Files => ({
  ...namedEntries(300, ''),
  'p/templates/j.nomad.tpl': dormant(`${name}-[[ var "id" . ]]`, head),
});
const deployedFleet = (name: string, head: string, shared: Files): Files => ({
  ...manyFiles(
    500,
    (n) => `${n}.nomad`,
    (n) => dormant(`${name}-${n}`, head),
  ),
  ...shared,
});
const rounds = (count: number): Files => ({
  'drover.toml': `[defaults.vars]\nrounds = ${count}`,
});

const DEPLOYED: Record<string, Input> = {
  '300 entries of a pack, which comes to work to the limit': {
    deployed: () => deployedPack('spin', ''),
    files: () => deployedPack('spin', SPIN),
    refusal: /this pass are past the limit/,
  },
  '300 entries of a pack, which comes to work a tenth of the limit': {
    deployed: () => deployedPack('loop', ''),
    files: () => deployedPack('loop', loop('2500')),
    refusal: /this pass are past the limit/,
  },
  '500 templates, whose loop a shared variable makes longer': {
    deployed: () => deployedFleet('rounds', loop('(int .rounds)'), rounds(1)),
    files: () => rounds(2500),
    refusal: /this pass are past the limit/,
  },
  '500 jobs, whose shared file grows to 250 KB': {
    deployed: () => deployedFleet('included', 'locals { a = file("a") }', { a: 'a' }),
    files: () => ({ a: fill('a\n', 250_000) }),
    refusal: /this pass are past the limit/,
  },
};

/** `jobs` deployed jobs have the text in a template, and a plan shows its change. */
const changed = (name: string, before: () => string, after: () => string, jobs = 1): Input => ({
  deployed: () => ({
    ...manyFiles(
      jobs,
      (n) => `${n}.nomad`,
      (n) =>
        dormant(`${name}-${n}`, '').replace('config', 'template {\ndestination = "a"\ndata = file("a")\n}\nconfig'),
    ),
    a: before(),
  }),
  files: () => ({ a: after() }),
  command: 'plan',
});
const hosts = (count: number, name: string) => times(count, (n) => `10.0.${n >> 8}.${n & 255} ${name}${n}\n`);

const PLANS: Record<string, Input> = {
  '40 jobs, each under its own 61 windows that leave no gap': {
    files: () => ({
      ...manyFiles(
        40,
        (n) => `${n}.nomad`,
        (n) => dormant(`frozen-${n}`, ''),
      ),
      'drover.toml': times(
        100,
        (n) =>
          `[[windows]]\nname = "${n}"\nkind = "freeze"\ncron = "${n % 60} * * * *"\nduration = "1m"\ntimezone = "Europe/Berlin"\n${n < 60 ? '' : `jobs = ["frozen-${n - 60}"]\n`}`,
      ),
    }),
    command: 'plan',
    either: true,
  },
  'a text that 100 jobs share, which grows to 8,000 lines': changed(
    'grown',
    () => 'a',
    () => fill('\n', 8000),
    100,
  ),
  'two million line ends': changed(
    'ends',
    () => fill('\n', 2e6),
    () => `${fill('\n', 2e6)}x\n`,
  ),
  'as many lines as are shown, all changed': changed(
    'hosts',
    () => hosts(15_000, 'a'),
    () => hosts(15_000, 'b'),
  ),
  'as many long lines as are shown': changed(
    'long',
    () => hosts(15_000, 'token_'.repeat(20)),
    () => hosts(15_000, 'secret'.repeat(20)),
  ),
  'one line of 3 MB': changed(
    'line',
    () => fill('a=b.c("d",{e:1});', 3e6),
    () => fill('a=b.c("d",{e:2});', 3e6),
  ),
  'one more line in a text of 200 KB that 30 jobs share': changed(
    'shared',
    () => hosts(10_000, 'a'),
    () => hosts(10_001, 'a'),
    30,
  ),
};

const KINDS = {
  globs: GLOBS,
  yaml: YAML,
  hcl: HCL,
  json: JSON_INPUTS,
  toml: TOML,
  templates: TEMPLATES,
  packs: PACKS,
  counts: COUNTS,
  deployed: DEPLOYED,
  plans: PLANS,
};

export const INPUTS: [name: string, input: Input][] = Object.entries(KINDS).flatMap(([kind, inputs]) =>
  Object.entries(inputs).map(([name, input]): [string, Input] => [`${kind}: ${name}`, input]),
);

/** Each input whose job file is small, with 300 jobs like that one. They share all else, and so could multiply its cost. */
export function multiplied(): [name: string, input: Input][] {
  return Object.entries({ ...GLOBS, ...YAML, ...HCL, ...TOML, ...TEMPLATES }).flatMap(([name, input]) => {
    const text = input.files()['j.nomad'];
    if (typeof text !== 'string' || text.length > 2000) return [];
    const copies = manyFiles(
      300,
      (n) => `j${n}.nomad`,
      (n) => text.replace('job "j"', `job "j${n}"`),
    );
    return [[`300 times: ${name}`, { files: () => ({ ...input.files(), ...copies }), either: true }]];
  });
}

/** A template that uses up its work. */
export const spinningJob = (id: string) => job('1', SPIN, id);
