import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { useKeys } from '../state/keys.js';
import { Action } from '../ui/action.js';

/** `x` and `y` are how far the image's centre is from the frame's, in pixels. */
interface View {
  scale: number;
  x: number;
  y: number;
}

const FIT: View = { scale: 1, x: 0, y: 0 };
const MAX_SCALE = 16;
const ZOOM_STEP = 1.5;
const PAN_PX = 80;
const PANS: Record<string, [x: number, y: number]> = {
  arrowleft: [PAN_PX, 0],
  arrowright: [-PAN_PX, 0],
  arrowup: [0, PAN_PX],
  arrowdown: [0, -PAN_PX],
};

/** An image that zooms by keys and the wheel, pans by arrows and dragging, and rotates. */
export function ImageView({ url, name }: { url: string; name: string }): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const [view, setView] = useState(FIT);
  const [quarterTurns, setQuarterTurns] = useState(0);
  const [broken, setBroken] = useState(false);

  /** Keeps the image from leaving the frame. */
  function within({ scale, x, y }: View): View {
    const { clientWidth = 0, clientHeight = 0 } = frame.current ?? {};
    const limit = (size: number, offset: number): number =>
      clamp(offset, (size * (1 - scale)) / 2, (size * (scale - 1)) / 2);
    return { scale, x: limit(clientWidth, x), y: limit(clientHeight, y) };
  }

  const pan = (dx = 0, dy = 0): void => setView(({ scale, x, y }) => within({ scale, x: x + dx, y: y + dy }));

  /** The point at `aroundX`, `aroundY` from the centre stays where it is. */
  const zoom = (factor: number, aroundX = 0, aroundY = 0): void =>
    setView((before) => {
      const scale = clamp(before.scale * factor, 1, MAX_SCALE);
      const growth = scale / before.scale;
      return within({ scale, x: aroundX + (before.x - aroundX) * growth, y: aroundY + (before.y - aroundY) * growth });
    });

  function onWheel(event: JSX.TargetedWheelEvent<HTMLDivElement>): void {
    event.preventDefault();
    const { x, y, width, height } = event.currentTarget.getBoundingClientRect();
    zoom(ZOOM_STEP ** (-event.deltaY / 200), event.clientX - x - width / 2, event.clientY - y - height / 2);
  }

  useKeys(view.scale > 1 ? Object.keys(PANS) : [], (key) => pan(...(PANS[key] ?? [0, 0])), { repeats: true });
  if (broken) return <p class="banner warn">This browser cannot show the file. Download it to look at it.</p>;

  const tool = { look: 'quiet', repeats: true, keepsFocus: true } as const;
  return (
    <>
      <div
        ref={frame}
        class={quarterTurns % 2 === 0 ? 'image' : 'image sideways'}
        onWheel={onWheel}
        onPointerDown={(event) => {
          // The field that is being typed in keeps the focus.
          event.preventDefault();
          event.currentTarget.setPointerCapture(event.pointerId);
        }}
        onPointerMove={(event) => event.buttons === 1 && pan(event.movementX, event.movementY)}
      >
        <img
          src={url}
          alt={name}
          draggable={false}
          style={{
            transform: `translate(${view.x}px, ${view.y}px) scale(${view.scale}) rotate(${quarterTurns * 90}deg)`,
          }}
          onError={() => setBroken(true)}
        />
      </div>
      <div class="tools">
        <Action {...tool} keys={['z']} onPress={() => (view.scale > 1 ? setView(FIT) : zoom(2))}>
          {view.scale > 1 ? 'Fit' : 'Zoom'}
        </Action>
        <Action {...tool} keys={['+', '=']} onPress={() => zoom(ZOOM_STEP)}>
          Larger
        </Action>
        <Action {...tool} keys={['-']} onPress={() => zoom(1 / ZOOM_STEP)}>
          Smaller
        </Action>
        <Action {...tool} keys={['o']} onPress={() => setQuarterTurns((quarterTurns + 1) % 4)}>
          Rotate
        </Action>
      </div>
    </>
  );
}

function clamp(amount: number, least: number, most: number): number {
  return Math.min(most, Math.max(least, amount));
}
