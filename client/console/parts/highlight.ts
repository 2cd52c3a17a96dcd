/** Colours code. The result is text with class names, and never markup. */
import type { ElementContent, RootContent } from 'hast';
import bash from 'highlight.js/lib/languages/bash';
import c from 'highlight.js/lib/languages/c';
import cpp from 'highlight.js/lib/languages/cpp';
import csharp from 'highlight.js/lib/languages/csharp';
import css from 'highlight.js/lib/languages/css';
import diff from 'highlight.js/lib/languages/diff';
import go from 'highlight.js/lib/languages/go';
import ini from 'highlight.js/lib/languages/ini';
import java from 'highlight.js/lib/languages/java';
import json from 'highlight.js/lib/languages/json';
import kotlin from 'highlight.js/lib/languages/kotlin';
import markdown from 'highlight.js/lib/languages/markdown';
import php from 'highlight.js/lib/languages/php';
import python from 'highlight.js/lib/languages/python';
import ruby from 'highlight.js/lib/languages/ruby';
import rust from 'highlight.js/lib/languages/rust';
import sql from 'highlight.js/lib/languages/sql';
import swift from 'highlight.js/lib/languages/swift';
import typescript from 'highlight.js/lib/languages/typescript';
import xml from 'highlight.js/lib/languages/xml';
import yaml from 'highlight.js/lib/languages/yaml';
import { createLowlight } from 'lowlight';

/** Some grammars take quadratic time on a long line, and minified code gains nothing from colour. */
const MAX_LINE_LENGTH = 500;
const MAX_LENGTH = 20_000;

const lowlight = createLowlight({
  ...{ bash, c, cpp, csharp, css, diff, go, ini, java, json, kotlin, markdown },
  ...{ php, python, ruby, rust, sql, swift, typescript, xml, yaml },
});
lowlight.registerAlias({ typescript: ['javascript', 'js', 'jsx', 'mjs', 'cjs'], xml: ['vue', 'svelte'], css: 'scss' });

export interface Token {
  text: string;
  className?: string;
}

/** The tokens of each line. `language` is a name or a file's extension. */
export function highlight(lines: string[], language: string): Token[][] {
  const code = lines.map((line) => (line.length > MAX_LINE_LENGTH ? '' : line)).join('\n');
  const isKnown = /^[a-z+#]+$/.test(language) && language !== 'constructor' && lowlight.registered(language);
  if (!isKnown || code.length > MAX_LENGTH) return lines.map((text) => [{ text }]);
  const tokens: Token[][] = [[]];
  const visit = (node: RootContent | ElementContent, className?: string): void => {
    if (node.type === 'element') {
      for (const child of node.children) visit(child, (node.properties.className as string[]).join(' '));
    } else if (node.type === 'text') {
      for (const [index, text] of node.value.split('\n').entries()) {
        if (index > 0) tokens.push([]);
        if (text !== '') tokens.at(-1)?.push({ text, className });
      }
    }
  };
  for (const node of lowlight.highlight(language, code).children) visit(node);
  return lines.map((text, index) => (text.length > MAX_LINE_LENGTH ? [{ text }] : (tokens[index] ?? [])));
}
