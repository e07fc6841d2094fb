import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { FileRef } from '../../../src/core/item.js';
import { api, type ItemKey } from '../state/api.js';
import { useCell } from '../state/cell.js';
import { connection } from '../state/session.js';
import { Action } from '../ui/action.js';
import { Loading } from '../ui/empty.js';

/** An item's image or PDF. */
export function FileView({ item, file }: { item: ItemKey; file: FileRef }): JSX.Element {
  const link = useCell(connection);
  const [loaded, setLoaded] = useState<{ url: string; type: string }>();
  const [error, setError] = useState<Error>();
  const [zoomed, setZoomed] = useState(false);
  const [broken, setBroken] = useState(false);

  useEffect(() => {
    if (loaded) return;
    let wanted = true;
    api.file(item).then((blob) => wanted && setLoaded({ url: URL.createObjectURL(blob), type: blob.type }), setError);
    return () => {
      wanted = false;
    };
  }, [link]);
  useEffect(() => () => loaded && URL.revokeObjectURL(loaded.url), [loaded]);

  if (!loaded) return <Loading what={file.name} error={error} />;
  // The type is the server's, not the row's: a frame must never be given anything but a PDF.
  const isPdf = loaded.type === 'application/pdf';
  return (
    <figure class={zoomed ? 'file zoomed' : 'file'}>
      <figcaption>
        <h3 class="clipped">{file.name}</h3>
        {!isPdf && !broken && (
          <Action look="quiet" keys={['z']} onPress={() => setZoomed(!zoomed)}>
            {zoomed ? 'Fit' : 'Zoom'}
          </Action>
        )}
        <a href={loaded.url} download={file.name}>
          Download
        </a>
      </figcaption>
      {isPdf && <iframe title={file.name} src={`${loaded.url}#navpanes=0&view=FitH`} />}
      {broken && <p class="banner warn">This browser cannot show the file. Download it to look at it.</p>}
      {!isPdf && !broken && (
        <div>
          <img src={loaded.url} alt={file.name} onError={() => setBroken(true)} />
        </div>
      )}
    </figure>
  );
}
