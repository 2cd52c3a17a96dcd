/** What a user or a model wrote. HTML in it stays text, an image becomes a link, and a link must be http or https. */
import type { Element } from 'hast';
import { Fragment, memo, type ReactNode } from 'react';
import ReactMarkdown, { type Components } from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { Boundary } from './boundary';
import { highlight } from './highlight';
import { OutsideLink } from './outside-link';
import { Tokens } from './tokens';

/** The parser takes quadratic time on brackets, emphasis and nesting, so text with too much of them is shown plain. */
const MAX_LENGTH = 40_000;
const MAX_MARKS = 3000;
const DEEP_NESTING = /^[ \t]*(?:(?:>|[-+*][ \t]|\d{1,9}[.)][ \t])[ \t]*){20}/m;

function CodeBlock({ node }: { node?: Element }): ReactNode {
  const code = node?.children[0];
  if (code?.type !== 'element') return null;
  const text = code.children.map((child) => (child.type === 'text' ? child.value : '')).join('');
  const language = /language-(\S+)/.exec(String(code.properties.className))?.[1] ?? '';
  return (
    <pre className="code">
      {highlight(text.replace(/\n$/, '').split('\n'), language.toLowerCase()).map((tokens, index) => (
        <Fragment key={index}>
          {index > 0 && '\n'}
          <Tokens tokens={tokens} />
        </Fragment>
      ))}
    </pre>
  );
}

const COMPONENTS: Components = {
  a: ({ href, children }) => <OutsideLink href={href}>{children}</OutsideLink>,
  img: ({ src, alt }) => <OutsideLink href={src}>{alt ? `Image: ${alt}` : 'Image'}</OutsideLink>,
  input: ({ checked }) => <input type="checkbox" checked={checked} disabled aria-label={checked ? 'Done' : 'To do'} />,
  pre: CodeBlock,
  h1: 'h3',
  h2: 'h3',
  table: ({ children }) => (
    <div className="table" tabIndex={0}>
      <table>{children}</table>
    </div>
  ),
};
const PLUGINS = [remarkGfm];

export const Markdown = memo(function Markdown({ text }: { text: string }): ReactNode {
  const plain = <div className="prose plain">{text}</div>;
  if (text.length > MAX_LENGTH || (text.match(/[[\]*_~<|]/g)?.length ?? 0) > MAX_MARKS || DEEP_NESTING.test(text))
    return plain;
  return (
    <Boundary fallback={plain}>
      <div className="prose">
        <ReactMarkdown remarkPlugins={PLUGINS} components={COMPONENTS}>
          {text}
        </ReactMarkdown>
      </div>
    </Boundary>
  );
});
