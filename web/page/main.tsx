import { render } from 'preact';
import { App } from './app.js';
import { followAddress } from './state/route.js';
import { adoptToken } from './state/session.js';

adoptToken();
followAddress();
render(<App />, document.body);
