import test from 'ava';
import { holdsJob } from '../../src/render/formats/index.ts';
import { outline } from '../../src/render/hcl/outline.ts';

test('file( in a comment, a string or the text of a heredoc is no call', (t) => {
  const { calls, scan } = outline(`
# file("a")
// file("b")
/* file("c")
   " */
a = "file(\\"d\\") $\${file(e)} %%{file(f)} # \${yes1("}")} \\\\"
b = <<-END
  file("g") " /* \${yes2(<<INNER
END
INNER
  )}END
  %{ if yes3() }x%{ endif } \\\${yes4()}
  END
c = x.file (1) + yes5 (2)
`);
  t.is(scan.error, null);
  t.deepEqual(
    calls.map(({ name }) => name),
    ['yes1', 'yes2', 'yes3', 'yes4', 'yes5'],
  );
});

test('long runs of what opens something end without a crash', (t) => {
  for (const piece of ['[', '"${', '[[ ', '[[ a ', '/*', '<<E\n', '\n', 'a ', '\\', '$', '{"a":']) {
    t.false(holdsJob('a.txt', `${piece.repeat(100_000)} job `, null), piece);
  }
});
