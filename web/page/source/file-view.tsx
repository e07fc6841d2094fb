import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { FileRef } from '../../../src/core/item.js';
import { api, type ItemKey } from '../state/api.js';
import { useCell } from '../state/cell.js';
import { connection } from '../state/session.js';
import { Loading } from '../ui/empty.js';
import { ImageView } from './image-view.js';

interface FileViewProps {
  item: ItemKey;
  file: FileRef;
  /** The page of a PDF to show. Without one, it stays where it is. */
  page: number | undefined;
}

/** An item's image or PDF. */
export function FileView({ item, file, page }: FileViewProps): JSX.Element {
  const link = useCell(connection);
  const [loaded, setLoaded] = useState<{ url: string; type: string }>();
  const [error, setError] = useState<Error>();

  useEffect(() => {
    if (loaded) return;
    let wanted = true;
    api.file(item).then((blob) => wanted && setLoaded({ url: URL.createObjectURL(blob), type: blob.type }), setError);
    return () => {
      wanted = false;
    };
  }, [link]);
  useEffect(() => () => loaded && URL.revokeObjectURL(loaded.url), [loaded]);

  return (
    <figure class="file">
      <figcaption>
        <h3 class="clipped">{file.name}</h3>
        {loaded && (
          <a href={loaded.url} download={file.name}>
            Download
          </a>
        )}
      </figcaption>
      {!loaded && <Loading what={file.name} error={error} />}
      {/* The type is the server's, not the row's: a frame must never be given anything but a PDF. */}
      {loaded?.type === 'application/pdf' && <PdfView url={loaded.url} name={file.name} page={page} />}
      {loaded && loaded.type !== 'application/pdf' && <ImageView url={loaded.url} name={file.name} />}
    </figure>
  );
}

function PdfView({ url, name, page }: { url: string; name: string; page: number | undefined }): JSX.Element {
  const shown = useRef(1);
  shown.current = page ?? shown.current;
  useLayoutEffect(keepFocusOutOfFrames, []);
  // The browser's viewer reads the page number only as it loads.
  return (
    <iframe key={shown.current} title={name} tabIndex={-1} src={`${url}#page=${shown.current}&navpanes=0&view=FitH`} />
  );
}

/** A frame with the focus swallows every key, so the focus goes back to where it was. Returns how to stop that. */
function keepFocusOutOfFrames(): () => void {
  let before: Element | null = null;
  const onBlur = ({ target }: FocusEvent): void => {
    if (target instanceof Element) before = target;
    else
      setTimeout(() => {
        const frame = document.activeElement;
        if (frame instanceof HTMLIFrameElement) {
          frame.blur();
          window.focus();
          if (before instanceof HTMLElement) before.focus({ preventScroll: true });
        }
      });
    // Only an element that lost the focus to the frame gets it back.
    setTimeout(() => (before = null), 100);
  };
  addEventListener('blur', onBlur, { capture: true });
  return () => removeEventListener('blur', onBlur, { capture: true });
}
