// Each page works without this. It adds the buttons that copy and print, and keeps a page current.
'use strict';

const controls = 'a, button, summary, input, [tabindex]';

function addButtons() {
	for (const command of document.querySelectorAll('.command')) {
		const button = Object.assign(document.createElement('button'), {type: 'button', textContent: 'Copy', ariaLive: 'polite'});
		button.onclick = async () => {
			const code = command.querySelector('code');
			try {
				await navigator.clipboard.writeText(code.textContent);
				button.textContent = 'Copied';
			} catch {
				getSelection().selectAllChildren(code);
				button.textContent = 'Selected';
			}
			setTimeout(() => { button.textContent = 'Copy'; }, 2000);
		};
		command.append(button);
	}
	for (const button of document.querySelectorAll('[data-print]')) {
		button.hidden = false;
		button.onclick = () => print();
	}
}

// replace keeps what the reader has opened, scrolled and focused.
function replace(main, fresh) {
	const focus = [...main.querySelectorAll(controls)].indexOf(document.activeElement);
	const scrolled = [...main.querySelectorAll('.scroll')].map(box => box.scrollLeft);
	for (const details of main.querySelectorAll('details[id][open]')) {
		fresh.querySelector('#' + details.id)?.setAttribute('open', '');
	}
	main.replaceChildren(...fresh.childNodes);
	addButtons();
	main.querySelectorAll('.scroll').forEach((box, i) => { box.scrollLeft = scrolled[i] ?? 0; });
	main.querySelectorAll(controls)[focus]?.focus({preventScroll: true});
}

let timer;
let shownAt = Date.now();

async function refresh() {
	clearTimeout(timer);
	const main = document.querySelector('main');
	const inUse = !getSelection().isCollapsed || document.activeElement.matches('input');
	if (!document.hidden && (!inUse || Date.now() - shownAt > 120000)) {
		let fresh = null;
		try {
			const answer = await fetch(location.href, {signal: AbortSignal.timeout(20000)});
			if (answer.ok) {
				fresh = new DOMParser().parseFromString(await answer.text(), 'text/html').querySelector('main');
			}
		} catch {
			// The notice below says so.
		}
		document.getElementById('lost').hidden = !!fresh;
		main.classList.toggle('lost', !fresh);
		if (fresh) {
			replace(main, fresh);
			shownAt = Date.now();
		}
	}
	refreshLater();
}

function refreshLater() {
	clearTimeout(timer);
	const seconds = document.querySelector('[data-refresh]')?.dataset.refresh;
	if (seconds) {
		timer = setTimeout(refresh, seconds * 1000);
	}
}

addButtons();
refreshLater();
document.addEventListener('visibilitychange', () => document.querySelector('[data-refresh]') && refresh());
