const UNSPACED = '\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}ー';
const RUN = new RegExp(`([${UNSPACED}]+)|(?:(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}])+`, 'gu');

/** In lower case. A script that is written without spaces gives each pair of neighbouring characters. */
export function wordsOf(text: string): string[] {
  return [...text.normalize('NFKC').toLowerCase().matchAll(RUN)].flatMap(([run, unspaced]) => {
    const characters = [...(unspaced ?? '')];
    return characters.length < 2 ? run : characters.slice(1).map((character, at) => characters[at] + character);
  });
}
