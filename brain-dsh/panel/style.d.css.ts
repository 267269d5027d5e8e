// The bundler gives a style sheet as its text.
declare const text: string;
export default text;
