import { render } from 'preact';
import { App } from './app.js';
import { listenForKeys } from './state/keys.js';
import { ignoreDoubleClicks } from './state/presses.js';
import { followAddress } from './state/route.js';
import { adoptAddress } from './state/sign-in.js';

adoptAddress();
followAddress();
listenForKeys();
ignoreDoubleClicks();
document.body.replaceChildren();
render(<App />, document.body);
