import { withHeardItems } from '../../activities/codex/run/heard-items';

/** One item for each letter. A capital is a call that has only started. */
const items = (letters: string) =>
  [...letters].map((letter) => ({
    type: 'commandExecution',
    id: letter.toLowerCase(),
    status: letter === letter.toLowerCase() ? 'completed' : 'inProgress',
  }));

test.each([
  ['nothing was heard', 'abc', '', 'abc'],
  ['the disk took everything', 'abc', 'abc', 'abc'],
  ['the disk took nothing', '', 'abc', 'abc'],
  ['the disk lacks the end', 'ab', 'bcd', 'abcd'],
  ['the disk lacks the middle', 'ad', 'abcd', 'abcd'],
  ['a call never ended', 'ac', 'aBc', 'ac'],
  ['the end of a call was not heard', 'abc', 'aBc', 'abc'],
  ['a call ended later than it was first heard of', 'adc', 'abcd', 'abdc'],
])('the items of a rejoined run, where %s', (_, readBack, heard, expected) => {
  expect(withHeardItems(items(readBack), items(heard))).toEqual(items(expected));
});
