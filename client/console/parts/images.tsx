/** Images that go with a request: pasted, dropped or picked. */
import { ImagePlus, X } from 'lucide-react';
import { type ComponentProps, type ReactNode, useEffect, useRef, useState } from 'react';
import { checkImageSizes } from '../../../contract/jobs/limits';
import { Button } from './button';
import { Problem } from './problem';

/** Too large for the browser's storage, so they last until the page is reloaded. */
const drafts = new Map<string, File[]>();

export interface Images {
  files: File[];
  problem: string | null;
  set: (files: File[]) => void;
  /** For the form that takes them. */
  handlers: Pick<ComponentProps<'form'>, 'onPaste' | 'onDragOver' | 'onDrop'>;
}

export function useImages(draft: string): Images {
  const [files, setFiles] = useState(drafts.get(draft) ?? []);
  const [problem, setProblem] = useState<string | null>(null);
  const set = (next: File[]): void => {
    try {
      const other = next.find(({ type }) => !type.startsWith('image/'));
      if (other) throw new Error(`${other.name} is not an image.`);
      checkImageSizes(next.map(({ size }) => size));
      drafts.set(draft, next);
      setFiles(next);
      setProblem(null);
    } catch (error) {
      setProblem((error as Error).message);
    }
  };
  const take = (event: { preventDefault: () => void }, data: DataTransfer): void => {
    if (data.files.length === 0) return;
    // A spreadsheet or a word processor copies a picture of the text beside the text.
    if (data.types.includes('text/plain') && data.types.includes('text/html')) return;
    event.preventDefault();
    set([...files, ...data.files]);
  };
  const handlers: Images['handlers'] = {
    onPaste: (event) => take(event, event.clipboardData),
    onDrop: (event) => take(event, event.dataTransfer),
    onDragOver: (event) => event.preventDefault(),
  };
  return { files, problem, set, handlers };
}

/** Anything but a plain picture, such as SVG with a script, would be a page of this origin when opened in a tab. */
export function Picture({ blob, alt }: { blob: Blob; alt: string }): ReactNode {
  const [url, setUrl] = useState<string>();
  useEffect(() => {
    const made = URL.createObjectURL(/^image\/(png|jpeg|gif|webp)$/.test(blob.type) ? blob : blob.slice(0, 0));
    setUrl(made);
    return () => URL.revokeObjectURL(made);
  }, [blob]);
  return <img className="picture" src={url} alt={alt} />;
}

export function Attached({ images: { files, problem, set } }: { images: Images }): ReactNode {
  return (
    <>
      {files.length > 0 && (
        <ul className="pictures">
          {files.map((file, index) => (
            <li key={index}>
              <Picture blob={file} alt={`Image ${index + 1}`} />
              <Button aria-label={`Remove image ${index + 1}`} onClick={() => set(files.toSpliced(index, 1))}>
                <X />
              </Button>
            </li>
          ))}
        </ul>
      )}
      <Problem text={problem} />
    </>
  );
}

export function AttachButton({ images: { files, set } }: { images: Images }): ReactNode {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <Button
        look="quiet square"
        aria-label="Attach images"
        title="Attach images"
        onClick={() => input.current?.click()}
      >
        <ImagePlus />
      </Button>
      <input
        ref={input}
        type="file"
        accept="image/png,image/jpeg,image/gif,image/webp"
        multiple
        hidden
        onChange={({ target }) => {
          set([...files, ...(target.files ?? [])]);
          target.value = '';
        }}
      />
    </>
  );
}
